#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <pollux/settings.hpp>

#include "base/backoff.hpp"
#include "base/time.hpp"
#include "runtime/engine_driver.hpp"
#include "runtime/sleeper.hpp"

namespace pollux::runtime {

/// How a background thread runs engines: it spins, then yields, and then sleeps.
class Poller {
 public:
  using Drivers = std::span<EngineDriver* const>;

  /// `sleeper` is the one that the engines rouse.
  Poller(const Clock& clock, Idle idle, Sleeper& sleeper) noexcept
      : clock_{&clock}, sleeper_{&sleeper}, idle_{idle} {}

  /// Runs `drivers` in turn until `done()`, which it asks after each round and each nap.
  template <class Done>
  void run(Drivers drivers, const Done& done) {
    linger();
    for (std::uint64_t streak = 0; !done();) {
      if (turn_all<&EngineDriver::background_turn>(drivers)) {
        streak = 0;
        worked_ = true;
        continue;
      }
      backoff_.relax(++streak, *clock_);
      if (idle_ == Idle::spin || streak % kIdleTurnsPerLook != 0 || !is_drowsy(drivers)) continue;
      lie_down(drivers);
      while (!done() && nap(drivers)) {
      }
      get_up(drivers);
      streak = 0;
    }
  }

 private:
  /// Between looks at the clock, which would otherwise slow every turn.
  static constexpr std::uint64_t kIdleTurnsPerLook = 256;
  /// Long enough that traffic which comes in bursts does not pay for its pages each time.
  static constexpr Duration kSilenceToTrim = std::chrono::seconds{1};

  template <bool (EngineDriver::*kTurn)() noexcept>
  static bool turn_all(Drivers drivers) noexcept {
    bool worked = false;
    for (EngineDriver* driver : drivers) worked |= (driver->*kTurn)();
    return worked;
  }

  /// Whoever has roused us may be about to give us work.
  void linger() noexcept;
  [[nodiscard]] bool is_drowsy(Drivers drivers) noexcept;
  void lie_down(Drivers drivers);
  /// Says whether there is still nothing to do.
  [[nodiscard]] bool nap(Drivers drivers);
  void get_up(Drivers drivers);

  const Clock* clock_;
  Instant trim_at_ = kNever;
  Sleeper* sleeper_;
  Idle idle_;
  bool worked_ = false;
  Backoff backoff_;
  NapSchedule naps_;
  Instant awake_until_;
  /// As they were when work last ended.
  std::uint64_t frames_ = 0;
  std::vector<int> interrupts_;
};

}  // namespace pollux::runtime
