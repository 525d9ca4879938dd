// A client of polluxd that needs a process of its own: daemon_client SOCKET ROLE ARGUMENTS...
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include <pollux/pollux.hpp>

namespace {

using namespace pollux;
using namespace std::chrono_literals;

constexpr std::size_t kLarge = 300'000;

void expect(bool fact, const char* what) {
  if (!fact) throw Error{std::string{"expected "} + what};
}

/// Sends itself `buffer`, and checks what comes.
void loop_back(Endpoint& endpoint, Buffer buffer) {
  const std::string text{as_text(buffer.bytes())};
  expect(endpoint.send(Peer{endpoint.address()}, std::move(buffer)) == Status::ok, "to send");
  bool came = false;
  while (!came) {
    expect(endpoint.wait(60s) == Status::ok, "a message");
    endpoint.poll([&](const Message& message) { came = as_text(message.bytes()) == text; });
  }
}

Buffer filled(Endpoint& endpoint, std::byte value) {
  Buffer buffer = endpoint.allocate(kLarge);
  std::ranges::fill(buffer.bytes(), value);
  return buffer;
}

void use_port(const std::string& socket, std::uint16_t port) {
  Endpoint endpoint = Node::attach(socket).open({.port = port});
  loop_back(endpoint, filled(endpoint, std::byte{1}));
}

bool is_child = false;

/// The child writes to what it has inherited, destroys it, and attaches for itself.
void fork_and_go_on(const std::string& socket) {
  Node node = Node::attach(socket);
  Endpoint endpoint = node.open();
  Buffer buffer = filled(endpoint, std::byte{2});
  const Region region = endpoint.region(endpoint.allocate(kLarge), Rights::read);
  const Group group = node.create_group("family");
  const pid_t child = ::fork();
  expect(child >= 0, "a child");
  if (child == 0) {
    is_child = true;
    expect(endpoint.try_send(Peer{endpoint.address()}, as_bytes("stray")) == Status::closed,
           "the parent's endpoint to be closed to the child");
    return use_port(socket, 0);
  }
  int status = -1;
  expect(::waitpid(child, &status, 0) == child && status == 0, "the child to succeed");
  expect(std::cmp_equal(std::ranges::count(buffer.bytes(), std::byte{2}), kLarge),
         "the buffer to be intact");
  loop_back(endpoint, std::move(buffer));
  expect(group.members().size() == 1, "the group to live");
  const Remote own{Peer{endpoint.address()}, region.key()};
  expect(endpoint.get(own, region.slice(8, 8)) == Status::ok && endpoint.wait(60s) == Status::ok,
         "a get to end");
  endpoint.poll([](const Message& /*message*/) { expect(false, "no stray message"); },
                [](const Event& event) { expect(event.status == Status::ok, "a live region"); });
}

/// Keeps every kind of thing in use until it is killed. `peer` hears from it once all is set up.
[[noreturn]] void stay_busy(const std::string& socket, std::uint16_t port,
                            const std::string& peer) {
  Node node = Node::attach(socket);
  Endpoint endpoint = node.open({.port = port});
  static_cast<void>(endpoint.fd());
  Sender sender = endpoint.sender();
  const Region region = endpoint.region(endpoint.allocate(kLarge), Rights::read | Rights::write);
  Group own = node.create_group("of " + std::to_string(port));
  Group common = node.join("common", to_string(endpoint.address().host));
  const Peer self{endpoint.address()};
  const Peer other = endpoint.peer(peer);
  Buffer kept;
  for (;;) {
    static_cast<void>(sender.try_send(other, as_bytes("busy")));
    static_cast<void>(endpoint.try_send(other, region.bytes().first(kLarge / 8)));
    static_cast<void>(endpoint.try_send(self, region.bytes()));
    static_cast<void>(endpoint.try_get({self, region.key()}, region.slice()));
    static_cast<void>(own.try_send(region.bytes().first(kLarge / 8)));
    static_cast<void>(common.try_send(as_bytes("busy")));
    static_cast<void>(endpoint.wait(1ms));
    endpoint.poll([&](const Message& message) { kept = message.keep(); });
    own.poll([](const GroupMessage& /*message*/) {});
    common.poll([](const GroupMessage& /*message*/) {});
  }
}

}  // namespace

/// A child lacks its parent's other threads, so what only their stacks point to would look leaked.
// NOLINTNEXTLINE(readability-identifier-naming): the name is the sanitizer's.
extern "C" int __lsan_is_turned_off() { return is_child ? 1 : 0; }

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto number = [&](std::size_t at) {
    return static_cast<std::uint16_t>(std::stoul(words.at(at)));
  };
  const std::string& socket = words.at(0);
  const std::string& role = words.at(1);
  if (role == "fork") {
    fork_and_go_on(socket);
  } else if (role == "busy") {
    stay_busy(socket, number(2), words.at(3));
  } else {
    // Only now, for that user might not be let into the build's folder.
    if (role == "port-as") {
      expect(::setgroups(0, nullptr) == 0 && ::setgid(number(4)) == 0 && ::setuid(number(3)) == 0,
             "to become another user");
    }
    use_port(socket, number(2));
  }
} catch (const std::exception& error) {
  std::cerr << "daemon_client: " << error.what() << '\n';
  return 1;
}
