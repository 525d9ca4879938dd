#include "transport/congestion_window.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

namespace pollux::transport {
namespace {

/// Well inside the shallowest switch queues, and above a polling host's jitter.
constexpr float kTargetFrames = 32;
constexpr float kBitsPerFrame = 1538 * 8;
/// Each halving of a window below `kLarge` adds this much to its target. So the larger of two flows
/// gives way first, even if it has the lower idea of the empty path.
constexpr float kTargetSlope = 0.15F;
constexpr float kLarge = 64;
constexpr float kMostHalvings = 7;

/// Below `kLarge` a cut takes out more than the queue, so that every flow sees the empty path.
constexpr float kDrain = 1.2F;
/// Frames that a flow gives up when it stops doubling. It may have begun behind others' queue.
constexpr float kFirstCut = 16;
/// A flow that began behind a queue takes that for part of the path, and would starve those that
/// know better. So now and then a large window dips by this many frames more, and doubles back.
constexpr float kDip = 2 * kTargetFrames;
constexpr unsigned kCutsPerDip = 8;
/// A round adds this times the square root of the window.
constexpr float kGrowth = 0.1F;
/// After this many rounds on an empty path, growth doubles each round.
constexpr int kCalmRounds = 4;
/// A delay that outlasts this many cuts is not a queue.
constexpr int kStubbornRounds = 16;
/// More loss than a faulty link is expected to have.
constexpr float kFloodRate = 0.2F;
/// The loss rate is smoothed over about this many frames.
constexpr float kLossMemory = 16;
/// As many losses in one round are not bad luck.
constexpr std::uint32_t kManyLosses = 4;

float ratio(Duration part, Duration whole) noexcept {
  return static_cast<float>(part.count()) /
         static_cast<float>(std::max(whole, Duration{1}).count());
}

Duration scaled(Duration time, float factor) noexcept {
  return std::chrono::duration_cast<Duration>(time * factor);
}

std::uint8_t streak(std::uint8_t rounds, bool goes_on) noexcept {
  return static_cast<std::uint8_t>(goes_on ? std::min(rounds + 1, 32) : 0);
}

}  // namespace

CongestionPolicy CongestionPolicy::for_link(std::uint64_t bits_per_second) noexcept {
  // A software port's queue is the peer's ring, which must hold several bursts to keep it busy. Its
  // peer may share a core, and then answers late however little it is sent.
  if (bits_per_second == 0) return {std::chrono::microseconds{200}, 256};
  const float seconds = kTargetFrames * kBitsPerFrame / static_cast<float>(bits_per_second);
  return {scaled(std::chrono::seconds{1}, seconds), 1.0F / 128};
}

CongestionWindow::CongestionWindow(const CongestionPolicy& policy, std::uint64_t seed) noexcept
    : frames_{std::max(kSmall, policy.fewest_frames)},
      random_{static_cast<std::uint8_t>(seed)},
      target_{policy.target_delay},
      policy_{&policy} {}

float CongestionWindow::Round::lost_share() const noexcept {
  return lost <= duplicates
             ? 0
             : static_cast<float>(lost - duplicates) / static_cast<float>(acked + lost);
}

void CongestionWindow::follow(const Feedback& feedback, Instant now,
                              RoundTrip& round_trip) noexcept {
  round_.acked += feedback.acked;
  round_.lost += feedback.lost;
  round_.duplicates += feedback.duplicate ? 1 : 0;
  if (!feedback.timed) return;
  marked_ = feedback.marked;
  const Duration delay = round_trip.queueing();
  // A queue that was not there for the whole round is only noise. Small windows take the last
  // sample, or those with a few more samples would be cut less often than their rivals.
  round_.delay = frames_ < kSmall ? delay : std::min(round_.delay, delay);
  if (rounds_in_use_ != 0 && !is_queued(delay)) {
    frames_ = std::min(frames_ + static_cast<float>(feedback.acked) * step_, float{kMaxWindow});
  }
  if (now - round_trip.latest() < round_.began) return;
  // A window that is not in use follows only the rounds with a loss, which would overstate the
  // rate.
  if (rounds_in_use_ != 0 || round_.lost >= kManyLosses) {
    end_round(now - round_.began, round_trip);
    plan_round(round_trip);
  }
  round_ = {.began = now};
}

void CongestionWindow::end_round(Duration length, RoundTrip& round_trip) noexcept {
  const auto settled = static_cast<float>(round_.acked + round_.lost);
  loss_rate_ += (round_.lost_share() - loss_rate_) * settled / (settled + kLossMemory);
  const bool queued = rounds_in_use_ != 0 && is_queued(round_.delay);
  const bool flooded = round_.lost != 0 && loss_rate_ > kFloodRate;
  if (queued) {
    answer_queue(round_trip);
  } else if (flooded) {
    answer_flood(length > 2 * round_trip.least());
  }
  calm_rounds_ = streak(calm_rounds_, round_.delay < target_ / 4 && !queued && !flooded);
  queued_rounds_ = streak(queued_rounds_, queued && !marked_ && loss_rate_ < kFloodRate / 2);
  if (queued_rounds_ > kStubbornRounds) {
    round_trip.start_afresh();
    queued_rounds_ = 0;
  }
  if (rounds_in_use_ != 0) --rounds_in_use_;
}

bool CongestionWindow::is_queued(Duration delay) const noexcept {
  // A mark is added, and does not overrule the target, whose slope is what keeps flows fair.
  return delay + (marked_ ? policy_->target_delay : Duration{}) >= target_;
}

void CongestionWindow::answer_queue(const RoundTrip& round_trip) noexcept {
  const Duration delay = std::max(round_.delay, policy_->target_delay / 4);
  const float queue_share = ratio(delay, round_trip.least() + delay);
  const float drain = frames_ < kLarge ? kDrain : 1;
  // Below one frame a flow sees the queue too seldom to be the one that drains it.
  const float drained = 1 - std::min(drain * queue_share, 0.5F) * std::min(frames_, 1.0F);
  if (frames_ >= kLarge && goal_ <= frames_ && round_.lost == 0 && cuts_++ % kCutsPerDip == 1) {
    goal_ = frames_ * drained;
    return shrink(std::max(0.5F, drained - kDip / frames_));
  }
  shrink(goal_ > frames_ ? std::min(drained, std::max(0.5F, 1 - kFirstCut / frames_)) : drained);
  goal_ = 0;
}

void CongestionWindow::answer_flood(bool after_silence) noexcept {
  // After an outage, the old window is as good as ever. A new flow's losses may only be reordering
  // that it has yet to learn of.
  const bool is_new = frames_ <= kLarge && goal_ == kMaxWindow;
  const bool passing =
      round_.lost >= kManyLosses && (after_silence || is_new || round_.lost > round_.acked);
  goal_ = passing ? std::max(goal_, frames_) : 0;
  shrink(1);
}

void CongestionWindow::shrink(float factor) noexcept {
  const float delivered =
      std::max(1 - round_.lost_share(), round_.lost >= kManyLosses ? 0.25F : 0.5F);
  frames_ = std::max(frames_ * factor * delivered, policy_->fewest_frames);
}

void CongestionWindow::plan_round(const RoundTrip& round_trip) noexcept {
  const float halvings = std::clamp(std::log2(kLarge / frames_), 0.0F, kMostHalvings);
  target_ = std::max(scaled(policy_->target_delay, 1 + kTargetSlope * halvings),
                     round_trip.least() / 256);
  const float growth = std::ldexp(kGrowth / std::sqrt(std::max(frames_, 1.0F)),
                                  std::max(calm_rounds_ - kCalmRounds, 0));
  step_ = std::min(std::max(growth, goal_ / frames_ - 1), 1.0F) * std::min(frames_, 1.0F);
  pace(round_trip);
}

void CongestionWindow::pace(const RoundTrip& round_trip) noexcept {
  if (frames_ >= kSmall) {
    // Faster than the window, so this only breaks up bursts, and only on a long path.
    spacing_ = scaled(round_trip.least(), 1 / (frames_ * (1.25F + step_)));
    burst_ = std::max(scaled(spacing_, kSmall), 2 * policy_->target_delay);
    return;
  }
  // Whole frames cannot express a small window, so the spacing does. It eases off towards `kSmall`.
  const float ease = frames_ / kSmall;
  const float whole = std::min(frames_, 1.0F);
  random_ = static_cast<std::uint8_t>(random_ * 141U + 3U);
  const float jitter = (static_cast<float>(random_) / 128 - 1) * (1 - whole) / 4;
  const Duration cycle = round_trip.least() + scaled(round_trip.queueing(), whole);
  const Duration spacing = scaled(cycle, (1 + jitter) / (frames_ * (1 + ease / 4)));
  paced_until_ += spacing - std::exchange(spacing_, spacing);
  burst_ = scaled(spacing, frames_ * ease);
}

}  // namespace pollux::transport
