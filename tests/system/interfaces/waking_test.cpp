#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "base/descriptor.hpp"
#include "node.hpp"

namespace pollux::test {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

bool readable(int descriptor, std::chrono::milliseconds within) {
  pollfd wanted{descriptor, POLLIN, 0};
  return ::poll(&wanted, 1, static_cast<int>(within.count())) == 1;
}

std::size_t drain(Endpoint& endpoint) {
  return endpoint.poll([](const Message& /*message*/) {});
}

/// The EAL pins the main thread, and a new thread inherits that. A race needs two CPUs.
void unpin() {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &cpus);
  ::sched_setaffinity(0, sizeof cpus, &cpus);
}

/// Spins for up to `window` steps.
void dawdle(std::minstd_rand& random, unsigned window) {
  for (auto steps = random() % window; steps != 0; --steps) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
}

}  // namespace

TEST_CASE("a send that races with arm() is never missed", "[waking]") {
  const unsigned window = GENERATE(10U, 512U, 10'000U);
  const char* const asked = std::getenv("POLLUX_TEST_RACES");
  std::size_t races = asked != nullptr ? std::stoul(asked) : 10'000;
  // On a busy machine each race can take a time slice.
  const auto enough = asked != nullptr ? Steady::time_point::max() : Steady::now() + 4s;
  Endpoint receiver = node().open(kStrict);
  Endpoint sender = node().open(kStrict);
  // One message at a time, so that no later one can make up for a lost wake-up.
  std::atomic<std::size_t> begun = 0;
  const std::jthread thread{[&, peer = Peer{receiver.address()}](const std::stop_token& stop) {
    unpin();
    std::minstd_rand random{1};
    for (std::size_t sent = 0; !stop.stop_requested();) {
      if (sent == begun.load()) {
        std::this_thread::yield();
        continue;
      }
      dawdle(random, window);
      if (sender.send(peer, as_bytes("go")) == Status::ok) ++sent;
      sender.flush();
    }
  }};

  std::minstd_rand random{2};
  std::size_t received = 0;
  std::size_t sleeps = 0;
  while (received < races) {
    if (received >= 100 && Steady::now() >= enough) races = received + 1;
    begun = received + 1;
    dawdle(random, window);
    if (receiver.arm()) {
      ++sleeps;
      if (!readable(receiver.fd(), kPatience))
        FAIL("lost wake-up " << received << " at " << window);
    }
    received += drain(receiver);
  }
  CHECK(received == races);
  CHECK(sleeps > 0);
}

TEST_CASE("an endpoint and a pipe share one epoll", "[waking]") {
  const std::uint32_t trigger = GENERATE(0U, static_cast<std::uint32_t>(EPOLLET));
  Endpoint receiver = node().open(kStrict);
  Endpoint sender = node().open(kStrict);
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  const Descriptor out{ends[0]};
  const Descriptor in{ends[1]};
  const Descriptor epoll{::epoll_create1(0)};
  for (const int descriptor : {out.get(), receiver.fd()}) {
    epoll_event wanted{EPOLLIN | trigger, {.fd = descriptor}};
    REQUIRE(::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, descriptor, &wanted) == 0);
  }
  const auto next_ready = [&] {
    epoll_event event{};
    REQUIRE(::epoll_wait(epoll.get(), &event, 1, kPatience / 1ms) == 1);
    return event.data.fd;
  };

  for (int round = 0; round < 100; ++round) {
    REQUIRE(receiver.arm());
    char byte = 0;
    REQUIRE(::write(in.get(), &byte, 1) == 1);
    // The endpoint's descriptor may be readable early, but a poll ends that.
    while (next_ready() != out.get()) {
      REQUIRE(drain(receiver) == 0);
      REQUIRE(receiver.arm());
    }
    REQUIRE(::read(out.get(), &byte, 1) == 1);

    REQUIRE(sender.send(Peer{receiver.address()}, as_bytes("go")) == Status::ok);
    sender.flush();
    do {
      REQUIRE(next_ready() == receiver.fd());
    } while (drain(receiver) == 0 && (receiver.arm() || drain(receiver) == 0));
  }
}

TEST_CASE("the watchdog makes an unarmed descriptor readable, until a poll", "[waking]") {
  Endpoint receiver = node().open({.watchdog = 30ms});
  Endpoint sender = node().open();
  const int descriptor = receiver.fd();
  CHECK_FALSE(readable(descriptor, 60ms));

  const auto start = Steady::now();
  REQUIRE(sender.send(Peer{receiver.address()}, as_bytes("go")) == Status::ok);

  REQUIRE(readable(descriptor, kPatience));
  CHECK(Steady::now() - start >= 29ms);
  CHECK(drain(receiver) == 1);
  CHECK_FALSE(readable(descriptor, 0ms));
}

TEST_CASE("the watchdog leaves a prompt poller alone", "[waking]") {
  constexpr auto kWatchdog = 100ms;
  Endpoint receiver = node().open({.watchdog = kWatchdog});
  Endpoint sender = node().open();
  const int descriptor = receiver.fd();
  // A busy machine can make the poller late, and a ring is then right.
  Steady::duration longest{};
  bool rung = false;
  std::size_t received = 0;
  const auto start = Steady::now();
  for (auto before = start; received == 0 || before - start < 3 * kWatchdog;) {
    static_cast<void>(sender.try_send(Peer{receiver.address()}, as_bytes("go")));
    sender.flush();
    std::this_thread::sleep_for(1ms);
    rung |= readable(descriptor, 0ms);
    received += drain(receiver);
    const auto now = Steady::now();
    longest = std::max(longest, now - std::exchange(before, now));
  }
  CHECK((!rung || longest >= kWatchdog / 2));
}

TEST_CASE("wait() sleeps until a message comes", "[waking]") {
  Endpoint receiver = node().open(kStrict);
  Endpoint sender = node().open(kStrict);
  CHECK(receiver.wait(1ms) == Status::timed_out);
  const auto start = Steady::now();
  const std::jthread thread{[&, peer = Peer{receiver.address()}] {
    // Long enough for every thread to have gone to sleep.
    std::this_thread::sleep_for(250ms);
    static_cast<void>(sender.send(peer, as_bytes("go")));
  }};

  CHECK(receiver.wait(kPatience) == Status::ok);
  // A wait that was never woken would find the message when its time was up.
  CHECK(Steady::now() - start < kPatience);
  CHECK(drain(receiver) == 1);
}

TEST_CASE("a refused sender is woken for its writable event", "[waking]") {
  Endpoint sender = node().open(kStrict);
  Endpoint receiver = node().open(kStrict);
  const Peer peer{receiver.address()};
  const std::string text(1000, 'x');
  // Until the receiver's queue is full as well as the sender's.
  do {
    drain(sender);
    while (sender.try_send(peer, as_bytes(text)) == Status::ok) {
    }
  } while (sender.wait(50ms) == Status::ok || !sender.arm());

  const std::jthread reader{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (receiver.wait(1ms) == Status::ok) drain(receiver);
    }
  }};
  std::vector<Event> events;
  for (bool armed = true; events.empty(); armed = sender.arm()) {
    if (armed) REQUIRE(readable(sender.fd(), kPatience));
    sender.poll([](const Message& /*message*/) {},
                [&](const Event& event) { events.push_back(event); });
  }
  CHECK(events.front().kind == Event::Kind::writable);
  CHECK(events.front().peer == peer);
  CHECK(sender.close() == Status::ok);
}

}  // namespace pollux::test
