#include "transport/congestion_window.hpp"

#include <algorithm>
#include <chrono>

#include "transport/sequence.hpp"

namespace pollux::transport {
namespace {

constexpr float kMinFrames = 0.01F;
constexpr float kDecrease = 0.8F;
constexpr float kMaxDecrease = 0.5F;

/// A software port's queue is the peer's ring, which must hold several bursts to keep it busy.
constexpr Duration kSoftwareTarget = std::chrono::microseconds{200};
/// Well inside the shallowest switch queues.
constexpr std::uint64_t kTargetQueueBits = std::uint64_t{40} * 1538 * 8;

float ratio(Duration part, Duration whole) noexcept {
  return static_cast<float>(part.count()) /
         static_cast<float>(std::max(whole, Duration{1}).count());
}

}  // namespace

Duration target_delay_for(std::uint64_t bits_per_second) noexcept {
  if (bits_per_second == 0) return kSoftwareTarget;
  return Duration{kTargetQueueBits * std::nano::den / bits_per_second};
}

void CongestionWindow::on_feedback(const Feedback& feedback, Instant now,
                                   const RoundTrip& round_trip) noexcept {
  const Duration delay = round_trip.latest() - round_trip.least();
  if (feedback.timed) round_delay_ = std::min(round_delay_, delay);
  if (delay < target_ && !feedback.congested && limited_) {
    const auto acked = static_cast<float>(feedback.acked);
    frames_ += starting_ ? acked : acked / std::max(frames_, 8.0F);
    frames_ = std::min(frames_, float{kMaxWindow});
  }
  if (now < round_ends_) return;
  if (limited_ && round_delay_ != Duration::max() &&
      (round_delay_ > target_ || feedback.congested)) {
    starting_ = false;
    const float excess = ratio(std::max(round_delay_ - target_, target_ / 4), round_trip.latest());
    frames_ = std::max(kMinFrames, frames_ * (1 - std::min(kMaxDecrease, kDecrease * excess)));
  }
  round_ends_ = now + round_trip.smoothed();
  round_delay_ = Duration::max();
  limited_ = false;
}

void CongestionWindow::pace(Instant now, const RoundTrip& round_trip) noexcept {
  paced_until_ = now + std::chrono::duration_cast<Duration>(round_trip.smoothed() / frames_);
}

}  // namespace pollux::transport
