#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "perf/timing/ticks.hpp"

namespace pollux::perf {

/// Full round trips, in microseconds.
struct Percentiles {
  double p50 = 0;
  double p99 = 0;
  double p999 = 0;
};

/// Any number of samples in constant memory, each kept to within 0.2%.
class Histogram {
 public:
  void add(Ticks sample) noexcept {
    const auto shift = static_cast<unsigned>(std::bit_width(sample >> (kPrecision + 1)));
    ++buckets_[(std::size_t{shift} << kPrecision) + (sample >> shift)];
    ++samples_;
  }

  /// Empty without samples.
  [[nodiscard]] std::optional<Percentiles> percentiles(Seconds tick_length) const {
    if (samples_ == 0) return std::nullopt;
    const double tick_us = std::chrono::duration<double, std::micro>{tick_length}.count();
    return Percentiles{quantile(0.5) * tick_us, quantile(0.99) * tick_us,
                       quantile(0.999) * tick_us};
  }

 private:
  /// Each power of two is split into 2^kPrecision buckets.
  static constexpr unsigned kPrecision = 8;
  static constexpr std::size_t kBuckets = std::size_t{65 - kPrecision} << kPrecision;

  [[nodiscard]] double quantile(double fraction) const {
    const auto rank =
        static_cast<std::uint64_t>(std::ceil(fraction * static_cast<double>(samples_)));
    std::size_t bucket = 0;
    for (std::uint64_t seen = buckets_[0]; seen < rank;) seen += buckets_[++bucket];

    const std::size_t shift = std::max<std::size_t>(bucket >> kPrecision, 1) - 1;
    const Ticks lowest = (bucket - (shift << kPrecision)) << shift;
    const Ticks to_middle = (Ticks{1} << shift) / 2;
    return static_cast<double>(lowest + to_middle);
  }

  std::vector<std::uint64_t> buckets_ = std::vector<std::uint64_t>(kBuckets);
  std::uint64_t samples_ = 0;
};

}  // namespace pollux::perf
