#pragma once

#include <chrono>

#include <pollux/options.hpp>

#include "base/pinned.hpp"

namespace pollux {

class Clock;

/// A reading of a `Clock`. Its zero means nothing.
using Instant = std::chrono::time_point<Clock, Duration>;

inline constexpr Instant kNever = Instant::max();

/// Steady time, real or simulated. The protocol knows no other.
class Clock : Pinned {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Instant now() const noexcept = 0;
  /// For how much of the time between two readings nobody can have been polling. A simulated
  /// engine is as attentive as its model says, however seldom it is run.
  [[nodiscard]] virtual Duration unattended(Instant from, Instant to) const noexcept {
    return to - from;
  }
};

/// `now + timeout`, or `kNever` where that would overflow.
[[nodiscard]] constexpr Instant deadline_after(Instant now, Duration timeout) noexcept {
  return timeout >= kNever - now ? kNever : now + timeout;
}

}  // namespace pollux
