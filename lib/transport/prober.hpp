#pragma once

#include <algorithm>
#include <chrono>

#include "base/time.hpp"

namespace pollux::transport {

/// A live sender with work outstanding is never quiet for longer than this.
inline constexpr Duration kLongestProbeInterval = std::chrono::milliseconds{100};

/// When to ask a peer for an answer, and when to give it up.
class Prober {
 public:
  explicit Prober(Duration peer_timeout, Duration watch_pace = kLongestProbeInterval) noexcept
      : timeout_{peer_timeout}, slowest_{std::min(peer_timeout / 20, watch_pace)} {}

  [[nodiscard]] Instant deadline() const noexcept { return deadline_; }
  [[nodiscard]] Duration silence() const noexcept { return silence_; }
  /// The pace for a peer that is only watched. A death is then seen at most 5% late.
  [[nodiscard]] Duration slowest() const noexcept { return slowest_; }

  /// An answer is due within `patience`. An earlier deadline stands, or steady sending would put
  /// off a repair for ever.
  void expect(Instant now, Duration patience) noexcept {
    if (asked_at_ != kNever) return;
    deadline_ = std::min(deadline_, now + std::min(std::max(patience, stalled_ / 2), slowest()));
  }

  /// Data has left, so an answer is due soon however long nothing has moved.
  void on_sent() noexcept { stalled_ = {}; }

  /// The peer is alive, which need not mean that anything has moved.
  void on_heard() noexcept {
    asked_at_ = kNever;
    silence_ = {};
  }

  /// Something has moved. The caller then says what it still expects.
  void on_progress() noexcept {
    on_heard();
    deadline_ = kNever;
    stalled_ = {};
  }

  /// At the deadline. False if the peer is dead; otherwise the caller sends a probe.
  [[nodiscard]] bool on_due(Instant now, Duration patience) noexcept {
    Duration backoff = stalled_ / 2;
    if (asked_at_ != kNever) {
      // Time in which we were not running is not the peer's fault.
      silence_ += std::min(now, deadline_ + kLateness) - asked_at_;
      // Slowly, so that the end of an outage is seen soon, and a burst of loss is outlasted.
      backoff = silence_ / 32;
    }
    const Duration interval = std::min(std::max(patience, backoff), slowest());
    stalled_ += interval;
    asked_at_ = now;
    deadline_ = now + std::min(interval, timeout_ - silence_);
    return silence_ < timeout_;
  }

 private:
  /// More than a sleeping engine or the watchdog takes to notice a timer.
  static constexpr Duration kLateness = std::chrono::milliseconds{10};

  Duration timeout_;
  Duration slowest_;
  Instant deadline_ = kNever;
  /// When the last probe left, if it is unanswered.
  Instant asked_at_ = kNever;
  Duration silence_{};
  /// How long nothing has moved, answered or not.
  Duration stalled_{};
};

}  // namespace pollux::transport
