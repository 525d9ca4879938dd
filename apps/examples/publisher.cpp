// Sends each line of its input to whoever has subscribed by then:
//   publisher EAL-ARGUMENTS -- --address 192.0.2.1/24
#include <iostream>
#include <pollux/pollux.hpp>

int main(int argc, char** argv) try {
  pollux::Node node = pollux::Node::start(argc, argv);
  const auto& arguments = node.arguments();
  if (!arguments.empty()) throw pollux::UsageError{"drop the unknown argument " + arguments[0]};
  pollux::Group group = node.create_group("news", {}, {.own_messages = false});

  const auto check = [](pollux::Status status) {
    if (status != pollux::Status::ok) throw pollux::Error{std::string{to_string(status)}};
  };
  const auto log = [](const pollux::Event& event) { std::cerr << to_string(event) << '\n'; };
  for (std::string line; std::getline(std::cin, line);) {
    group.poll([](const pollux::GroupMessage& /*message*/) {}, log);
    check(group.send(pollux::as_bytes(line)));
    group.flush();  // An inline engine would otherwise keep it while we wait for the next line.
    std::cout << "sent " << line << '\n' << std::flush;
  }
  check(group.leave());  // Waits until all have every message, and then ends the group.
} catch (const pollux::Error& error) {
  std::cerr << "publisher: " << error.what() << '\n';
  return dynamic_cast<const pollux::UsageError*>(&error) != nullptr ? 2 : 1;
}
