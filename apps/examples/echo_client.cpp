// Prints a server's echo: echo_client EAL-ARGUMENTS -- --address 192.0.2.2/24 192.0.2.1 TEXT
#include <iostream>
#include <pollux/pollux.hpp>

int main(int argc, char** argv) try {
  pollux::Node node = pollux::Node::start(argc, argv);
  const auto& arguments = node.arguments();
  if (arguments.size() != 2) throw pollux::UsageError{"give the server's address and a text"};
  pollux::Endpoint endpoint = node.open();

  const pollux::Peer server = endpoint.peer(arguments[0], 7000);
  pollux::Status status = endpoint.send(server, pollux::as_bytes(arguments[1]));
  if (status == pollux::Status::ok) status = endpoint.wait(std::chrono::seconds{5});
  if (status != pollux::Status::ok) throw pollux::Error{std::string{to_string(status)}};
  endpoint.poll(
      [](const pollux::Message& echo) { std::cout << pollux::as_text(echo.bytes()) << '\n'; },
      [](const pollux::Event& failure) { throw pollux::Error{to_string(failure)}; });
} catch (const pollux::Error& error) {
  std::cerr << "echo_client: " << error.what() << '\n';
  return dynamic_cast<const pollux::UsageError*>(&error) != nullptr ? 2 : 1;
}
