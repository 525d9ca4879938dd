#include "runtime/watchdog.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "base/backoff.hpp"
#include "pmd-glue/threads.hpp"
#include "runtime/poller.hpp"

namespace pollux::runtime {
namespace {

using namespace std::chrono_literals;

/// While it carries traffic for the application.
constexpr Duration kBusyPeriod = 1ms;
/// At other times. Each wake-up delays a round trip of whoever polls on that core by about 10 us,
/// and at twice this rate that shows in the 99.9th percentile.
constexpr Duration kCalmPeriod = 8ms;
/// How long it polls for more after finding work: a peer's answer often comes within this.
constexpr Duration kLinger = 100us;

/// One engine, and whether the application attends to it.
class Ward {
 public:
  explicit Ward(EngineDriver& driver) noexcept : driver_{&driver} {}

  void start_period() noexcept { turns_before_ = driver_->turns(); }

  /// Runs a turn unless the application has run enough in this period, and says if it found work.
  bool cover() noexcept {
    const bool attended = driver_->turns() - turns_before_ >= EngineDriver::kTurnsToSeeAll;
    return !attended && driver_->thorough_turn();
  }

 private:
  EngineDriver* driver_;
  std::uint32_t turns_before_ = 0;
};

bool cover_all(std::span<Ward> wards) noexcept {
  bool worked = false;
  for (Ward& ward : wards) worked |= ward.cover();
  return worked;
}

}  // namespace

void run_watchdog(std::span<EngineDriver* const> drivers, const Clock& clock, Idle idle,
                  Sleeper& sleeper, const std::stop_token& stop) {
  pmd::use_pool_caches();
  std::vector<Ward> wards;
  for (EngineDriver* driver : drivers) wards.emplace_back(*driver);
  Poller poller{clock, idle, sleeper};
  std::vector<EngineDriver*> deserted;
  const auto count_deserted = [&] {
    return static_cast<std::size_t>(std::ranges::count_if(drivers, &EngineDriver::is_deserted));
  };
  Backoff backoff;
  Instant worked_at;
  for (Duration period = kCalmPeriod; !stop.stop_requested();) {
    for (Ward& ward : wards) ward.start_period();

    sleeper.lie_down();
    if (count_deserted() == 0) static_cast<void>(sleeper.nap(period));
    sleeper.get_up();

    deserted.clear();
    std::ranges::copy_if(drivers, std::back_inserter(deserted), &EngineDriver::is_deserted);
    if (!deserted.empty()) {
      const Instant others_due = clock.now() + period;
      poller.run(deserted, [&] {
        return stop.stop_requested() || count_deserted() != deserted.size() ||
               (deserted.size() < drivers.size() && clock.now() > others_due);
      });
    }

    backoff.suspect(clock.now());
    // Work on one engine must not hide for ever that the application has left another.
    const Instant woke_at = clock.now();
    const Instant period_end = woke_at + NapSchedule::kStayAwake;
    while (!stop.stop_requested()) {
      const bool worked = cover_all(wards);
      const Instant now = clock.now();
      if (worked) worked_at = now;
      if (now - worked_at > kLinger || now > period_end || count_deserted() != 0) break;
      if (!worked) backoff.wait(worked_at, now, clock);
    }
    // It soon calms down, since it may be taking its time from an application that computes.
    period = worked_at >= woke_at ? kBusyPeriod : std::min(2 * period, kCalmPeriod);
  }
}

}  // namespace pollux::runtime
