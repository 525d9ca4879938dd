// Prints what a publisher sends, from whenever it joins until the publisher leaves:
//   subscriber EAL-ARGUMENTS -- --address 192.0.2.2/24 192.0.2.1
#include <iostream>
#include <pollux/pollux.hpp>

int main(int argc, char** argv) try {
  pollux::Node node = pollux::Node::start(argc, argv);
  if (node.arguments().size() != 1) throw pollux::UsageError{"give the publisher's address"};
  pollux::Group group = node.join("news", node.arguments()[0]);
  std::cerr << "subscribed\n";

  // The first number tells a late joiner how much went before. After it, none is missing.
  const auto print = [](const pollux::GroupMessage& message) {
    std::cout << message.number() << ": " << pollux::as_text(message.bytes()) << '\n' << std::flush;
  };
  bool ended = false;
  const auto on_event = [&ended](const pollux::Event& event) {
    if (event.kind != pollux::Event::Kind::ended) return;
    if (event.cause != pollux::Cause::owner_left) throw pollux::Error{to_string(event)};
    ended = true;
  };
  while (!ended && group.wait(pollux::kForever) == pollux::Status::ok) group.poll(print, on_event);
} catch (const pollux::Error& error) {
  std::cerr << "subscriber: " << error.what() << '\n';
  return dynamic_cast<const pollux::UsageError*>(&error) != nullptr ? 2 : 1;
}
