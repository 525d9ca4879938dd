#include "runtime/sleeper.hpp"

#include <sys/eventfd.h>

#include <array>
#include <thread>

#include <catch2/catch.hpp>

namespace pollux::runtime {
namespace {

/// A nap of this length fails its test by returning true.
constexpr std::chrono::seconds kUntilWoken{30};

TEST_CASE("a sleeper is woken once, even before its nap starts", "[idle]") {
  Sleeper sleeper;
  sleeper.lie_down();
  sleeper.wake();
  sleeper.wake();

  CHECK_FALSE(sleeper.nap(kUntilWoken));
  CHECK(sleeper.nap({}));
}

TEST_CASE("waking a sleeper that is up leaves no trace", "[idle]") {
  Sleeper sleeper;
  sleeper.lie_down();
  sleeper.get_up();
  sleeper.wake();

  sleeper.lie_down();
  CHECK(sleeper.nap({}));
}

TEST_CASE("an interrupt ends only the naps that asked for it", "[idle]") {
  const Descriptor raised{eventfd(1, EFD_CLOEXEC)};
  Sleeper sleeper;
  sleeper.lie_down(std::array{-1, raised.get()});
  CHECK_FALSE(sleeper.nap(kUntilWoken));

  sleeper.lie_down();
  CHECK(sleeper.nap({}));
}

TEST_CASE("work that races with lying down is never slept through", "[idle]") {
  Sleeper sleeper;
  std::atomic<bool> work{false};
  const std::jthread client{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (work.load(std::memory_order_relaxed)) {
        std::this_thread::yield();
        continue;
      }
      work.store(true, std::memory_order_relaxed);
      sleeper.wake();
    }
  }};

  for (int done = 0; done < 500;) {
    sleeper.lie_down();
    if (work.exchange(false, std::memory_order_relaxed)) {
      ++done;
    } else {
      REQUIRE_FALSE(sleeper.nap(kUntilWoken));
    }
    sleeper.get_up();
  }
}

}  // namespace
}  // namespace pollux::runtime
