#pragma once

#include <rte_cycles.h>

#include <cstdint>

#include "base/time.hpp"

namespace pollux::pmd {

/// The processor's cycle counter, which all cores share. Needs a running EAL.
class TscClock final : public Clock {
 public:
  TscClock() noexcept : scale_{(std::uint64_t{1'000'000'000} << kShift) / rte_get_tsc_hz()} {}

  [[nodiscard]] Instant now() const noexcept override {
    // The wide product lasts until the nanoseconds themselves overflow, in 292 years.
    return Instant{
        Duration{static_cast<Duration::rep>(__uint128_t{rte_rdtsc()} * scale_ >> kShift)}};
  }

 private:
  static constexpr unsigned kShift = 32;

  /// Nanoseconds a cycle, in fixed point.
  std::uint64_t scale_;
};

}  // namespace pollux::pmd
