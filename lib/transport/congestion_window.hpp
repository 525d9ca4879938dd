#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/time.hpp"
#include "transport/round_trip.hpp"
#include "transport/sequence.hpp"

namespace pollux::transport {

/// What a congestion window needs to know of the link that its path starts with.
struct CongestionPolicy {
  /// 0 stands for a software port.
  [[nodiscard]] static CongestionPolicy for_link(std::uint64_t bits_per_second) noexcept;

  /// How long the frames of a large window may queue.
  Duration target_delay{};
  float fewest_frames = 0;
};

/// What an acknowledgement, or a timer, has shown.
struct Feedback {
  std::uint32_t acked = 0;
  std::uint32_t lost = 0;
  /// The round trip has a new sample.
  bool timed = false;
  /// By a switch, with ECN.
  bool marked = false;
  /// A frame has arrived twice, so one that was taken for lost may only have been late.
  bool duplicate = false;
  /// The largest body among the frames acknowledged.
  std::uint16_t largest = 0;
};

/// How many frames a flow may have in flight, and how closely they may follow each other.
/// docs/congestion.md explains the rules.
///
/// It works in rounds. A round ends when a frame that left during it is acknowledged, so each one
/// sees what the last one's decision did.
class CongestionWindow {
 public:
  /// `seed` keeps flows that start together from staying in step.
  CongestionWindow(const CongestionPolicy& policy, std::uint64_t seed) noexcept;

  [[nodiscard]] float frames() const noexcept { return frames_; }
  [[nodiscard]] Instant paced_until() const noexcept { return paced_until_; }

  /// Whether another frame may join `in_flight` now. A refusal shows that the window is in use.
  [[nodiscard]] bool admits(std::uint32_t in_flight, Instant now) noexcept {
    if (static_cast<float>(in_flight) < frames_ && now >= paced_until_) [[likely]]
      return true;
    // With nothing in flight only the spacing is in the way, and it is renewed only while in use.
    if (in_flight == 0 || 2 * static_cast<float>(in_flight + 1) >= frames_) rounds_in_use_ = 2;
    return false;
  }

  /// Whether the receiver should answer at once, because the sender may soon have to stop.
  [[nodiscard]] bool is_tight(std::uint32_t in_flight) const noexcept {
    return frames_ < 32 && (frames_ < kSmall || 2 * static_cast<float>(in_flight) >= frames_);
  }

  /// How many of `wanted` may leave back to back, of which it `admits` the first.
  [[nodiscard]] std::uint32_t admits_of(std::uint32_t wanted, std::uint32_t in_flight,
                                        Instant now) const noexcept {
    wanted = std::min(wanted, static_cast<std::uint32_t>(std::ceil(frames_)) - in_flight);
    const Duration slack = now - std::max(paced_until_, now - burst_);
    return slack >= spacing_ * (wanted - 1) ? wanted
                                            : static_cast<std::uint32_t>(slack / spacing_) + 1;
  }

  void on_sent(Instant now, std::uint32_t frames = 1) noexcept {
    paced_until_ = std::max(paced_until_, now - burst_) + spacing_ * frames;
  }

  /// May raise the round trip's least, when the path has become longer.
  void on_feedback(const Feedback& feedback, Instant now, RoundTrip& round_trip) noexcept {
    if ((rounds_in_use_ | round_.lost | feedback.lost) != 0) follow(feedback, now, round_trip);
  }

 private:
  /// Where windows start. A smaller one has met congestion, and shares its path with many.
  static constexpr float kSmall = 16;

  struct Round {
    [[nodiscard]] float lost_share() const noexcept;

    Instant began;
    Duration delay = Duration::max();
    std::uint32_t acked = 0;
    std::uint32_t lost = 0;
    std::uint32_t duplicates = 0;
  };

  void follow(const Feedback& feedback, Instant now, RoundTrip& round_trip) noexcept;
  void end_round(Duration length, RoundTrip& round_trip) noexcept;
  [[nodiscard]] bool is_queued(Duration delay) const noexcept;
  void answer_queue(const RoundTrip& round_trip) noexcept;
  void answer_flood(bool after_silence) noexcept;
  void shrink(float factor) noexcept;
  void plan_round(const RoundTrip& round_trip) noexcept;
  void pace(const RoundTrip& round_trip) noexcept;

  float frames_;
  /// Counts down from the last refusal.
  std::uint8_t rounds_in_use_ = 0;
  /// Rounds in a row that have found the path empty, and that have found it over the target.
  std::uint8_t calm_rounds_ = 0;
  std::uint8_t queued_rounds_ = 0;
  std::uint8_t random_;
  Instant paced_until_;
  Duration spacing_{};
  /// How much unused time frames may make up for.
  Duration burst_{};
  Round round_;
  Duration target_;
  /// What each acknowledged frame adds.
  float step_ = 1;
  /// Up to here the window doubles each round.
  float goal_ = kMaxWindow;
  float loss_rate_ = 0;
  /// The latest sample's frames had an ECN mark.
  bool marked_ = false;
  /// Of a large window. It wraps.
  std::uint8_t cuts_ = 0;
  const CongestionPolicy* policy_;
};

}  // namespace pollux::transport
