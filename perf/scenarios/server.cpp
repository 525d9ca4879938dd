#include "server.hpp"

#include <iostream>
#include <optional>
#include <vector>

namespace pollux::perf {

void serve_scenario(Node& node) {
  Endpoint endpoint = node.open({.port = kScenarioPort});
  std::optional<Group> group;
  std::vector<std::byte> stream;
  std::vector<std::byte> owed;
  Peer listener;
  const auto obey = [&](const Message& message) {
    switch (static_cast<Request>(message.bytes().front())) {
      case Request::nothing: break;
      case Request::echo:
        if (endpoint.send(message.peer(), message.bytes()) == Status::ok) break;
        // Streams both ways can fill both queues. Their client asks for one echo at a time.
        owed.assign(message.bytes().begin(), message.bytes().end());
        break;
      case Request::stream:
        stream.resize(message.size());
        listener = message.peer();
        break;
      case Request::create_group: group = node.create_group(kScenarioGroup); break;
    }
  };
  const auto ignore = [](const auto& /*anything*/) {};

  std::cout << "serving\n" << std::flush;
  for (;;) {
    endpoint.poll(obey, ignore);
    if (group) group->poll(ignore, ignore);
    if (stream.empty()) continue;
    if (!owed.empty() && endpoint.try_send(listener, Bytes{owed}) == Status::ok) owed.clear();
    std::size_t left = batch_for(stream.size());
    while (left != 0 && endpoint.try_send(listener, Bytes{stream}) == Status::ok) --left;
  }
}

}  // namespace pollux::perf
