#include "transport/scheduler.hpp"

#include <catch2/catch.hpp>

#include <memory>
#include <random>
#include <vector>

#include "tests/support/packets.hpp"

namespace pollux::transport {
namespace {

struct SetClock final : Clock {
  [[nodiscard]] Instant now() const noexcept override { return reading; }

  Instant reading{std::chrono::hours{1}};
};

struct DeadLink final : pmd::Link {
  [[nodiscard]] pmd::LinkTraits traits() const noexcept override { return {}; }
  std::size_t receive(std::span<pmd::Packet> /*packets*/) noexcept override { return 0; }
  std::size_t transmit(std::span<pmd::Packet> /*packets*/) noexcept override { return 0; }
};

/// Asks again whenever it expires early, as flows do.
struct Waiting final : Task {
  explicit Waiting(Scheduler& its) : scheduler{its} {}

  void until(Instant time) {
    due = std::min(due, time);
    if (!Scheduler::expires_by(*this, due)) scheduler.expire_about(*this, due);
  }
  bool transmit() noexcept override { return false; }
  void expire() noexcept override {
    ++calls;
    if (scheduler.now() < due) return until(due);
    served = scheduler.now();
  }

  Scheduler& scheduler;
  Instant due = kNever;
  Instant served = kNever;
  int calls = 0;
};

TEST_CASE("timers in batches are served on time, after a few early calls") {
  const auto late = GENERATE(Duration{}, Duration{std::chrono::milliseconds{3}});
  SetClock clock;
  DeadLink link;
  pmd::Pool pool = test::make_pool();
  Tally tally;
  net::Interface interface{{Ipv4{0xc0000201}, 24}, {}, link, pool, tally};
  Scheduler scheduler{interface, clock, Absence{Duration{}}};
  std::mt19937_64 random{1};
  const auto some_time = [&] {
    return scheduler.now() + Duration{random() % (std::uint64_t{1} << random() % 30)};
  };
  std::vector<std::unique_ptr<Waiting>> tasks(5000);

  for (std::size_t made = 0; scheduler.next_deadline() != kNever || made == 0;) {
    for (int more = 0; more < 50 && made < tasks.size(); ++more, ++made) {
      (tasks[made] = std::make_unique<Waiting>(scheduler))->until(some_time());
      std::unique_ptr<Waiting>& other = tasks[random() % (made + 1)];
      if (random() % 8 == 0) other.reset();
      if (other && other->served == kNever) other->until(some_time());
    }
    clock.reading = std::max(clock.reading, scheduler.next_deadline() + late);
    scheduler.read_clock();
    while (scheduler.expire()) {
    }
  }

  std::erase(tasks, nullptr);
  REQUIRE(tasks.size() > 4000);
  for (const auto& task : tasks) {
    REQUIRE(task->served >= task->due);
    REQUIRE(task->served - task->due <= late);
    REQUIRE(task->calls <= 12);
  }
}

}  // namespace
}  // namespace pollux::transport
