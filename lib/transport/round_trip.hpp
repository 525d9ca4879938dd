#pragma once

#include <algorithm>
#include <chrono>

#include "base/time.hpp"

namespace pollux::transport {

/// Estimates a path's round trip.
class RoundTrip {
 public:
  /// Only decides when the first probe goes, and a probe is cheap.
  static constexpr Duration kGuess = std::chrono::microseconds{100};

  RoundTrip() noexcept : RoundTrip{kGuess} {}
  explicit RoundTrip(Duration guess) noexcept : latest_{guess}, smoothed_{guess} {}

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
  Duration latest_;
  Duration smoothed_;
  Duration variation_{};
  Duration least_ = Duration::max();
};

/// What an engine's new flows have lately measured. When it or its peers are overloaded, thousands
/// that all guessed too low would take what time is left for their probes.
class FirstRoundTrips {
 public:
  /// It falls faster than it rises, since a guess that is too long delays a repair.
  void add(Duration sample) noexcept {
    mean_ += (std::min(sample, kLongest) - mean_) / (sample < mean_ ? 2 : 8);
  }
  [[nodiscard]] Duration guess() const noexcept { return std::max(2 * mean_, RoundTrip::kGuess); }

 private:
  /// A peer that was paused says nothing of the others.
  static constexpr Duration kLongest = std::chrono::milliseconds{10};

  Duration mean_{};
};

}  // namespace pollux::transport
