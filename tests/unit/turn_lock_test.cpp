#include "runtime/turn_lock.hpp"

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include <catch2/catch.hpp>

namespace pollux::runtime {
namespace {

thread_local unsigned times_favoured = 0;

void note_favour() noexcept { ++times_favoured; }

void take_turns(TurnLock& lock, std::uint32_t count) {
  while (count > 0) {
    if (const TurnLock::Turn turn = lock.try_take()) --count;
  }
}

bool another_thread_gets(TurnLock& lock) {
  bool got = false;
  std::jthread{[&] { got = static_cast<bool>(lock.try_take()); }}.join();
  return got;
}

/// Plain memory, which shows a second thread in the turn: to ThreadSanitizer, and by its count.
struct Guarded {
  void visit() {
    const std::uint64_t before = visits;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    visits = before + 1;
  }
  std::uint64_t visits = 0;
};

TEST_CASE("one thread has the turn at a time, favourite or not", "[turn-lock][threads]") {
  TurnLock lock;
  take_turns(lock, GENERATE(0U, TurnLock::kTurnsToFavour));
  {
    const TurnLock::Turn turn = lock.try_take();
    REQUIRE(turn);
    CHECK_FALSE(another_thread_gets(lock));
  }
  CHECK(another_thread_gets(lock));
  CHECK(lock.try_take());
}

TEST_CASE("favour is won by turns in a row and lost to any other thread", "[turn-lock][threads]") {
  TurnLock lock{note_favour};
  times_favoured = 0;

  take_turns(lock, TurnLock::kTurnsToFavour - 1);
  CHECK(times_favoured == 0);
  take_turns(lock, 3 * TurnLock::kTurnsToFavour);
  CHECK(times_favoured == 1);

  REQUIRE(another_thread_gets(lock));
  take_turns(lock, TurnLock::kTurnsToFavour);
  CHECK(times_favoured == 2);
}

TEST_CASE("a waiter gets past a favourite that never rests", "[turn-lock][threads]") {
  constexpr std::uint64_t kRequests = 200;
  TurnLock lock;
  Guarded guarded;
  std::atomic<std::uint64_t> polls{0};
  std::jthread poller{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (const TurnLock::Turn turn = lock.try_take()) {
        guarded.visit();
        polls.store(polls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
      }
    }
  }};

  for (std::uint64_t request = 0; request < kRequests; ++request) {
    const std::uint64_t favoured_again = polls + TurnLock::kTurnsToFavour;
    while (polls < favoured_again) std::this_thread::sleep_for(std::chrono::microseconds{10});
    const TurnLock::Turn turn = lock.take();
    guarded.visit();
  }
  poller.request_stop();
  poller.join();

  CHECK(guarded.visits == polls + kRequests);
}

TEST_CASE("more threads than seats pass the turn around safely", "[turn-lock][threads]") {
  constexpr std::uint64_t kThreads = TurnLock::kSeats + 4;
  constexpr std::uint64_t kTurnsEach = 20 * TurnLock::kTurnsToFavour;
  TurnLock lock;
  Guarded guarded;
  const auto contend = [&] {
    for (std::uint64_t done = 0; done < kTurnsEach;) {
      const TurnLock::Turn turn = done % 5000 == 0 ? lock.take() : lock.try_take();
      if (turn) {
        guarded.visit();
        ++done;
      } else {
        std::this_thread::yield();
      }
    }
  };
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) thread = std::jthread{contend};
  }
  CHECK(guarded.visits == kThreads * kTurnsEach);
}

}  // namespace
}  // namespace pollux::runtime
