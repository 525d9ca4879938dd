#pragma once

#include <cstdint>

#include "base/time.hpp"
#include "transport/round_trip.hpp"

namespace pollux::transport {

/// How long frames may queue on a path that starts with a link of this speed.
[[nodiscard]] Duration target_delay_for(std::uint64_t bits_per_second) noexcept;

/// How many frames a flow may have in flight. It follows queueing delay and ECN. Below one frame,
/// it spaces frames more than a round trip apart.
class CongestionWindow {
 public:
  struct Feedback {
    std::uint32_t acked = 0;
    std::uint32_t lost = 0;
    bool timed = false;
    bool congested = false;
  };

  explicit CongestionWindow(Duration target_delay) noexcept : target_{target_delay} {}

  [[nodiscard]] float frames() const noexcept { return frames_; }

  /// Whether another frame may join `in_flight` now. A refusal is what lets the window grow.
  [[nodiscard]] bool admits(std::uint32_t in_flight, Instant now) noexcept {
    if (static_cast<float>(in_flight) < frames_ && now >= paced_until_) [[likely]]
      return true;
    limited_ = true;
    return false;
  }

  /// Whether the receiver should answer at once, because the sender may soon have to stop.
  [[nodiscard]] bool is_tight(std::uint32_t in_flight) const noexcept {
    return frames_ < 32 && 2 * static_cast<float>(in_flight) >= frames_;
  }

  /// Frames have just left.
  void on_sent(Instant now, const RoundTrip& round_trip) noexcept {
    if (frames_ < 1) [[unlikely]]
      pace(now, round_trip);
  }
  [[nodiscard]] Instant paced_until() const noexcept { return paced_until_; }

  void on_feedback(const Feedback& feedback, Instant now, const RoundTrip& round_trip) noexcept;

 private:
  void pace(Instant now, const RoundTrip& round_trip) noexcept;

  static constexpr float kInitialFrames = 16;

  float frames_ = kInitialFrames;
  bool starting_ = true;
  /// The window has held the sender back since the round began.
  bool limited_ = false;
  Duration target_;
  Instant paced_until_;
  Instant round_ends_;
  /// The least delay in this round: a queue that was not there for all of it is only noise.
  Duration round_delay_ = Duration::max();
};

}  // namespace pollux::transport
