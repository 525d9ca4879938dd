// Answers lines of "set KEY VALUE" and "get KEY" from stdin:
// kv_client EAL-ARGUMENTS -- --address 192.0.2.2/24 192.0.2.1
#include <array>
#include <chrono>
#include <iostream>
#include <sstream>
#include <string>

#include "kv.hpp"

namespace {

using Clock = std::chrono::steady_clock;

/// Long enough for a server to restart.
constexpr std::chrono::seconds kDeadline{10};

/// Asks again whenever the server is lost, which is safe since a repeated request changes nothing.
std::string ask(pollux::Endpoint& endpoint, const pollux::Peer& server, const kv::Header& request,
                std::string_view key, std::string_view value) {
  const std::array pieces{request.bytes(), pollux::as_bytes(key), pollux::as_bytes(value)};
  std::optional<std::string> answer;
  bool asked = false;

  const auto on_reply = [&](const pollux::Message& message) {
    const auto reply = kv::Header::of(message);
    if (!reply || reply->id != request.id) return;
    answer = reply->kind == kv::Kind::stored ? "(stored)"
             : reply->kind == kv::Kind::missing
                 ? "(missing)"
                 : pollux::as_text(message.bytes()).substr(sizeof *reply);
  };
  const auto on_event = [&](const pollux::Event& event) {
    std::cerr << to_string(event) << '\n';
    asked = false;
  };
  for (const auto deadline = Clock::now() + kDeadline; !answer; endpoint.poll(on_reply, on_event)) {
    // The watch tells of a server that dies after it has taken the request.
    asked = asked || (endpoint.watch(server) == pollux::Status::ok &&
                      endpoint.try_send(server, pieces) == pollux::Status::ok);
    if (Clock::now() > deadline || endpoint.wait(deadline - Clock::now()) != pollux::Status::ok) {
      throw pollux::Error{"no answer in time: check that kv_server is running"};
    }
  }
  return *answer;
}

}  // namespace

int main(int argc, char** argv) try {
  pollux::Node node = pollux::Node::start(argc, argv);
  if (node.arguments().size() != 1) throw pollux::UsageError{"give the server's address"};
  pollux::Endpoint endpoint = node.open();
  const pollux::Peer server = endpoint.peer(node.arguments()[0], kv::kPort);

  std::uint64_t id = 0;
  for (std::string line; std::getline(std::cin, line);) {
    std::string verb;
    std::string key;
    std::string value;
    std::getline(std::istringstream{line} >> verb >> key >> std::ws, value);
    if ((verb != "set" && verb != "get") || key.empty()) {
      throw pollux::UsageError{"write 'set KEY VALUE' or 'get KEY'"};
    }
    const kv::Header request{++id, verb == "set" ? kv::Kind::set : kv::Kind::get,
                             static_cast<std::uint32_t>(key.size())};
    std::cout << ask(endpoint, server, request, key, value) << '\n' << std::flush;
  }
} catch (const pollux::Error& error) {
  std::cerr << "kv_client: " << error.what() << '\n';
  return dynamic_cast<const pollux::UsageError*>(&error) != nullptr ? 2 : 1;
}
