// The two ends of the watchdog's test. "compute" greets 192.0.2.1, and then makes no call of
// Pollux's until its stdin ends. "watch" meanwhile sends to it, and fails on any bad news.
#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <optional>
#include <string>

#include <pollux/pollux.hpp>

namespace pollux::test {
namespace {

constexpr std::uint16_t kPort = 7000;
constexpr std::size_t kBursts = 3;
constexpr std::size_t kBurstLength = 300;
/// Enough for the application's thread to have the engine to itself before it leaves.
constexpr int kPollsFirst = 100'000;

/// Up to three frames long.
std::string numbered(std::size_t number) {
  return std::to_string(number) + std::string(number * 37 % 4000, '.');
}

void require_ok(Status status) {
  if (status != Status::ok) throw Error{std::string{to_string(status)}};
}

void compute(Node& node) {
  Endpoint endpoint = node.open();
  std::size_t read = 0;
  const auto on_message = [&](const Message& message) {
    if (as_text(message.bytes()) != numbered(read)) throw Error{"missed " + std::to_string(read)};
    ++read;
  };
  for (int i = 0; i < kPollsFirst; ++i) endpoint.poll(on_message);
  require_ok(endpoint.send(endpoint.peer("192.0.2.1", kPort), as_bytes("hello")));

  for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN}; ::poll(&input, 1, 0) <= 0;) {
  }

  // The sender has gone, so all of these were queued.
  while (read < kBursts * kBurstLength) {
    require_ok(endpoint.wait(std::chrono::seconds{10}));
    endpoint.poll(on_message);
  }
  std::cout << read << " read in order\n";
}

void watch(Node& node, Duration peer_timeout) {
  Endpoint endpoint = node.open({.port = kPort});
  std::optional<Peer> worker;
  std::size_t acknowledged = 0;
  const auto await_news = [&](Duration timeout) {
    if (endpoint.wait(timeout) != Status::ok) return false;
    endpoint.poll([&](const Message& greeting) { worker = greeting.peer(); },
                  [&](const Event& event) {
                    if (event.kind == Event::Kind::writable) return;
                    if (event.kind != Event::Kind::completed) throw Error{to_string(event)};
                    ++acknowledged;
                  });
    return true;
  };
  while (!worker) await_news(kForever);
  const Peer peer = *worker;
  require_ok(endpoint.watch(peer));

  for (std::size_t sent = 0; sent < kBursts * kBurstLength;) {
    for (const std::size_t end = sent + kBurstLength; sent < end; ++sent) {
      require_ok(endpoint.send(peer, as_bytes(numbered(sent)), {.notify = true}));
    }
    while (acknowledged < sent) await_news(kForever);
    // Now only the watch's probes ask for a sign of life.
    while (await_news(peer_timeout * 5 / 4)) {
    }
  }
  std::cout << acknowledged << " acknowledged\n";
}

}  // namespace
}  // namespace pollux::test

int main(int argc, char** argv) try {
  const auto settings = pollux::Settings::parse(argc, argv);
  pollux::Node node = pollux::Node::launch(settings);
  if (node.arguments().at(0) == "compute") {
    pollux::test::compute(node);
  } else {
    pollux::test::watch(node, settings.peer_timeout);
  }
} catch (const std::exception& error) {
  std::cerr << "watchdog_peer: " << error.what() << '\n';
  return 1;
}
