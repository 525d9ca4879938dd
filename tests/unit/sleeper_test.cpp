#include "runtime/sleeper.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <array>
#include <thread>

#include <catch2/catch.hpp>

#include "base/backoff.hpp"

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

TEST_CASE("a lent bell ends one nap for each ring, whatever its borrower does to it", "[idle]") {
  Sleeper sleeper;
  auto abused = sleeper.lend_bell();
  const auto other = sleeper.lend_bell();
  const Descriptor kept{::fcntl(abused->get(), F_DUPFD_CLOEXEC, 0)};
  REQUIRE(::fcntl(kept.get(), F_SETFL, 0) == 0);
  const auto wakes = [&](const Descriptor& bell, eventfd_t amount) {
    sleeper.lie_down();
    CHECK(sleeper.nap({}));
    REQUIRE(eventfd_write(bell.get(), amount) == 0);
    return !sleeper.nap({});
  };

  // It now blocks, and has room for one more.
  CHECK(wakes(kept, UINT64_MAX - 2));
  CHECK(wakes(*other, 1));
  CHECK(wakes(*other, 1));
  abused.reset();
  CHECK_FALSE(wakes(kept, 1));
}

TEST_CASE("only a thread that keeps losing its core has cause to probe", "[idle]") {
  using namespace std::chrono_literals;
  // Each round is a wait of 3 ms with a gap in it, and then work.
  const auto probes = [](Duration gap, Duration work) {
    LossSpotter losses;
    Instant now{1h};
    bool any = false;
    for (int round = 0; round < 20; ++round, now += work) {
      const Instant since = now;
      for (int poll = 0; poll < 300; ++poll) {
        now += poll == 200 ? gap : 10us;
        losses.note(since, now);
        any |= losses.keeps_losing(now);
      }
    }
    return any;
  };

  CHECK(probes(3ms, 1us));
  CHECK(probes(50us, 1us));
  CHECK(probes(10us, 3ms));
  // Whoever it waits for is slow.
  CHECK_FALSE(probes(10us, 200us));
  // It is disturbed now and then.
  CHECK_FALSE(probes(3ms, 50ms));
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
