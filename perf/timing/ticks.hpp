#pragma once

#include <chrono>
#include <cstdint>

#ifdef __x86_64__
#include <x86intrin.h>
#endif

namespace pollux::perf {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// A span of time in the unit of `read_ticks`.
using Ticks = std::uint64_t;

/// The cheapest time stamp there is: `Clock::now()` would be a tenth of a round trip.
[[nodiscard]] inline Ticks read_ticks() noexcept {
#ifdef __x86_64__
  return __rdtsc();
#else
  return static_cast<Ticks>(Clock::now().time_since_epoch().count());
#endif
}

/// Runs both clocks side by side, so that the measurement itself calibrates the ticks.
class Stopwatch {
 public:
  [[nodiscard]] Seconds elapsed() const noexcept { return Clock::now() - start_; }

  [[nodiscard]] Seconds tick_length() const noexcept {
    return elapsed() / static_cast<double>(read_ticks() - start_ticks_);
  }

 private:
  Clock::time_point start_ = Clock::now();
  Ticks start_ticks_ = read_ticks();
};

}  // namespace pollux::perf
