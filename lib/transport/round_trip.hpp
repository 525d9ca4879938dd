#pragma once

#include <algorithm>
#include <chrono>

#include "base/time.hpp"

namespace pollux::transport {

/// Estimates a path's round trip.
class RoundTrip {
 public:
  /// `ack_delay` is the part of `elapsed` that the two hosts say they took.
  void add(Duration elapsed, Duration ack_delay) noexcept {
    const bool first = !measured();
    // The least is never corrected, so a wrong claim cannot lower it.
    least_ = std::min(least_, elapsed);
    latest_ = std::max(least_, elapsed - ack_delay);
    if (first) {
      smoothed_ = latest_;
      variation_ = latest_ / 2;
      return;
    }
    variation_ += (std::chrono::abs(smoothed_ - latest_) - variation_) / 4;
    smoothed_ += (latest_ - smoothed_) / 8;
  }

  /// Takes the latest sample for the empty path's, until a shorter one comes.
  void start_afresh() noexcept { least_ = latest_; }

  [[nodiscard]] bool measured() const noexcept { return least_ != Duration::max(); }
  [[nodiscard]] Duration latest() const noexcept { return latest_; }
  [[nodiscard]] Duration smoothed() const noexcept { return smoothed_; }
  [[nodiscard]] Duration least() const noexcept { return std::min(least_, smoothed_); }
  [[nodiscard]] Duration queueing() const noexcept { return latest_ - least(); }
  /// Few answers take longer than this.
  [[nodiscard]] Duration generous() const noexcept { return smoothed_ + 4 * variation_; }

 private:
  /// Only decides when the first probe goes, and a probe is cheap.
  static constexpr Duration kGuess = std::chrono::microseconds{100};

  Duration latest_ = kGuess;
  Duration smoothed_ = kGuess;
  Duration variation_{};
  Duration least_ = Duration::max();
};

}  // namespace pollux::transport
