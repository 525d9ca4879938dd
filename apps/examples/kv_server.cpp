// Keeps values in memory: kv_server EAL-ARGUMENTS -- --address 192.0.2.1/24
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "kv.hpp"

int main(int argc, char** argv) try {
  pollux::Node node = pollux::Node::start(argc, argv);
  const auto& arguments = node.arguments();
  if (!arguments.empty()) throw pollux::UsageError{"drop the unknown argument " + arguments[0]};
  pollux::Endpoint endpoint = node.open({.port = kv::kPort});
  // Each key's last `set` request, whole: a large value stays where it arrived, and is sent from
  // there. Replacing a region is safe even while a reply is reading it.
  std::map<std::string, pollux::Region> requests;

  const auto serve = [&](const pollux::Message& message) {
    const auto request = kv::Header::of(message);
    if (!request) return;
    const std::size_t offset = request->value_offset();
    const std::string key{
        pollux::as_text(message.bytes()).substr(sizeof *request, request->key_size)};

    kv::Header reply{request->id, kv::Kind::missing};
    std::vector<pollux::Slice> value;
    if (request->kind == kv::Kind::set) {
      requests[key] = endpoint.region(message.keep());
      reply.kind = kv::Kind::stored;
    } else if (const auto found = requests.find(key); found != requests.end()) {
      value.push_back(found->second.slice(offset, found->second.bytes().size() - offset));
      reply.kind = kv::Kind::found;
    }
    // Never waits, so that one client that does not read cannot hold up the others.
    const pollux::Status status = endpoint.try_send(message.peer(), reply.bytes(), value);
    if (status != pollux::Status::ok) std::cerr << "no reply: " << to_string(status) << '\n';
  };
  const auto log = [](const pollux::Event& event) { std::cerr << to_string(event) << '\n'; };
  while (endpoint.wait(pollux::kForever) == pollux::Status::ok) endpoint.poll(serve, log);
} catch (const pollux::Error& error) {
  std::cerr << "kv_server: " << error.what() << '\n';
  return dynamic_cast<const pollux::UsageError*>(&error) != nullptr ? 2 : 1;
}
