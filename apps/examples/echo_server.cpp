// Sends every message back: echo_server EAL-ARGUMENTS -- --address 192.0.2.1/24
#include <iostream>
#include <pollux/pollux.hpp>

int main(int argc, char** argv) try {
  pollux::Node node = pollux::Node::start(argc, argv);
  const auto& arguments = node.arguments();
  if (!arguments.empty()) throw pollux::UsageError{"drop the unknown argument " + arguments[0]};
  pollux::Endpoint endpoint = node.open({.port = 7000});

  const auto echo = [&](const pollux::Message& message) {
    const pollux::Status status = endpoint.send(message.peer(), message.bytes());
    if (status != pollux::Status::ok) std::cerr << "no reply: " << to_string(status) << '\n';
  };
  const auto log = [](const pollux::Event& event) { std::cerr << to_string(event) << '\n'; };
  while (endpoint.wait(pollux::kForever) == pollux::Status::ok) endpoint.poll(echo, log);
} catch (const pollux::Error& error) {
  std::cerr << "echo_server: " << error.what() << '\n';
  return dynamic_cast<const pollux::UsageError*>(&error) != nullptr ? 2 : 1;
}
