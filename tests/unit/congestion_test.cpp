#include <catch2/catch.hpp>

#include <array>
#include <chrono>
#include <cmath>

#include "transport/congestion_window.hpp"
#include "transport/retransmission.hpp"

namespace pollux::transport {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBase = 10us;
constexpr std::uint64_t kFastLink = 100'000'000'000;

/// A window, and a path that answers a whole round at once.
struct Path {
  explicit Path(std::uint64_t bits_per_second = kFastLink, std::uint64_t seed = 1)
      : policy{CongestionPolicy::for_link(bits_per_second)}, window{policy, seed} {
    round_trip.add(kBase, {});
  }

  [[nodiscard]] std::uint32_t whole_window() const {
    return static_cast<std::uint32_t>(std::ceil(window.frames()));
  }

  void answer(Duration elapsed, const Feedback& feedback) {
    now += elapsed;
    round_trip.add(elapsed, {});
    window.on_feedback(feedback, now, round_trip);
  }

  void fill(int rounds, Duration elapsed, std::uint32_t lost = 0, bool marked = false) {
    for (int round = 0; round < rounds; ++round) {
      REQUIRE_FALSE(window.admits(whole_window(), now));
      answer(elapsed, {whole_window() - lost, lost, true, marked});
    }
  }

  CongestionPolicy policy;
  CongestionWindow window;
  RoundTrip round_trip;
  Instant now{1h};
};

TEST_CASE("a window that is not used neither changes nor paces", "[congestion]") {
  Path path;
  const float first = path.window.frames();
  for (int round = 0; round < 1000; ++round) {
    REQUIRE(path.window.admits(0, path.now));
    path.window.on_sent(path.now);
    path.answer(round % 2 == 0 ? kBase : 3ms,
                {.acked = 1, .lost = round % 50 == 0 ? 1U : 0U, .timed = true});
  }
  CHECK(path.window.frames() == first);
}

TEST_CASE("a queue or a mark shrinks a window, and isolated loss does not", "[congestion]") {
  Path path;
  path.fill(3, kBase);
  path.fill(1, 2 * kBase);
  const float before = path.window.frames();
  SECTION("loss") {
    path.fill(10, kBase, 2);
    CHECK(path.window.frames() > before);
  }
  SECTION("a queue") {
    path.fill(1, 2 * kBase);
    CHECK(path.window.frames() < before);
  }
  SECTION("a mark") {
    path.fill(1, kBase + 1us, 0, true);
    CHECK(path.window.frames() < before);
  }
}

TEST_CASE("below one frame, a window spaces frames as its seed says", "[congestion]") {
  const auto pause = [](std::uint64_t seed) {
    Path path{kFastLink, seed};
    path.fill(10, 3 * kBase);
    REQUIRE(path.window.frames() < 0.5F);
    path.now += 1s;
    path.window.on_sent(path.now);
    CHECK_FALSE(path.window.admits(0, path.now + kBase));
    CHECK(path.window.admits(0, path.window.paced_until()));
    return path.window.paced_until() - path.now;
  };
  CHECK(pause(1) == pause(1));
  CHECK(pause(1) != pause(2));
}

TEST_CASE("spacing from a stale round trip does not hold back a sender with little credit",
          "[congestion]") {
  Path path;
  path.fill(1, 100ms);
  for (int frame = 0; frame < 100; ++frame) {
    if (!path.window.admits(0, path.now)) path.now = path.window.paced_until();
    path.window.on_sent(path.now);
    path.answer(kBase, {1, 0, true, false});
  }

  CHECK(path.window.paced_until() - path.now < 10 * kBase);
}

TEST_CASE("a window recovers when its route has become longer", "[congestion]") {
  Path path;
  path.fill(3, kBase);
  path.fill(50, 5 * kBase);
  CHECK(path.window.frames() > 400);
}

TEST_CASE("on a software port, a peer that is always late leaves a useful window", "[congestion]") {
  Path path{0};
  path.fill(10, 3ms);
  CHECK(path.window.frames() >= 64);
}

TEST_CASE("the allowance for reordering grows with it, and fades with loss", "[congestion]") {
  FlightStore store{16};
  Retransmission flights{store};
  RoundTrip round_trip;
  Instant now{1h};
  Seq next = kFirstSeq;
  // The second of two frames arrives. Returns how much longer the first may take.
  const auto overtake = [&] {
    constexpr std::array kSecond{std::byte{2}};
    flights.add({}, next);
    flights.add({}, next + 1);
    flights.stamp(now);
    now += kBase;
    flights.on_ack({.below = next, .base = next, .bitmap = kSecond}, now, round_trip);
    next = next + 2;
    return flights.deadline() - now;
  };

  const Duration usual = overtake();
  now += 50us;
  flights.on_ack({.below = next}, now, round_trip);

  Duration allowance{};
  for (int loss = 0; loss < 200; ++loss) {
    allowance = overtake();
    if (loss == 0) CHECK(allowance >= 50us);
    now += allowance;
    REQUIRE(flights.find_losses(now, round_trip) == 1);
    flights.on_resent(*flights.next_lost(), now);
    now += kBase;
    flights.on_ack({.below = next}, now, round_trip);
  }
  CHECK(allowance == usual);
}

}  // namespace
}  // namespace pollux::transport
