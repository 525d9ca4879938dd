#include "runtime/poller.hpp"

#include "base/backoff.hpp"
#include "pmd-glue/threads.hpp"

namespace pollux::runtime {
namespace {

/// Between looks at the clock, which would otherwise slow every turn.
constexpr std::uint64_t kIdleTurnsPerLook = 256;

template <bool (EngineDriver::*kTurn)() noexcept>
bool turn_all(std::span<EngineDriver* const> drivers) noexcept {
  bool worked = false;
  for (EngineDriver* driver : drivers) worked |= (driver->*kTurn)();
  return worked;
}

}  // namespace

void run_poller(std::span<EngineDriver* const> drivers, const Clock& clock, Idle idle,
                const std::stop_token& stop) noexcept {
  pmd::use_pool_caches();
  Backoff backoff;
  NapSchedule naps;
  std::uint64_t streak = 0;
  while (!stop.stop_requested()) {
    if (turn_all<&EngineDriver::turn>(drivers)) {
      streak = 0;
      continue;
    }
    backoff.relax(++streak, clock);
    if (idle == Idle::spin || streak % kIdleTurnsPerLook != 0) continue;

    const Instant now = clock.now();
    if (streak == kIdleTurnsPerLook) naps.on_work(now);
    if (!naps.due(now)) continue;
    while (!stop.stop_requested() && !turn_all<&EngineDriver::thorough_turn>(drivers)) {
      naps.nap(clock);
    }
    streak = 0;
  }
}

}  // namespace pollux::runtime
