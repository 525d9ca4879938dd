#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "transport/scheduler.hpp"

namespace pollux::transport {

/// Gives busy flows equal turns at a port of known speed. They then wait here, and not in the NIC's
/// queue, where each would get as much as its window happens to be. A flow that is alone never
/// waits.
class PortTurns final : Task {
 public:
  /// A flow with fewer frames in flight is not busy, and goes ahead.
  static constexpr std::uint32_t kBusyFrames = 8;

  PortTurns(Scheduler& scheduler, std::uint64_t bits_per_second) noexcept
      : scheduler_{scheduler},
        nanoseconds_per_byte_{
            bits_per_second == 0 ? 0 : kCaution * 8e9F / static_cast<float>(bits_per_second)} {}

  /// For a busy flow: how many bytes it may send now, the last frame apart. If none, it is woken
  /// for its turn.
  [[nodiscard]] std::size_t allowance(Task& flow) noexcept {
    return nanoseconds_per_byte_ == 0 ? SIZE_MAX : take_turn(flow);
  }

  void on_sent(std::size_t payload, std::size_t frames) noexcept {
    if (nanoseconds_per_byte_ == 0) return;
    const std::size_t bytes = (payload + kFrameOverhead) * frames;
    left_ -= std::min(left_, bytes);
    // Bounded, for a port that is faster than it says.
    free_at_ = std::clamp(free_at_, scheduler_.now(), scheduler_.now() + time_for(4 * kTurnBytes)) +
               time_for(bytes);
  }

 private:
  /// A turn begins when the port has about as much again left to send. The two together stay below
  /// the queue at which windows shrink.
  static constexpr std::size_t kTurnBytes = std::size_t{18} << 10U;
  /// For frames that take no turn, which would otherwise slowly build a queue.
  static constexpr float kCaution = 1.02F;
  /// Headers, and Ethernet's gaps.
  static constexpr std::size_t kFrameOverhead = 86;
  /// Flows take turns for this long after one has followed another.
  static constexpr Duration kContest = std::chrono::milliseconds{1};

  [[nodiscard]] Duration time_for(std::size_t bytes) const noexcept {
    return Duration{static_cast<Duration::rep>(static_cast<float>(bytes) * nanoseconds_per_byte_)};
  }
  [[nodiscard]] Instant next_turn() const noexcept { return free_at_ - time_for(kTurnBytes); }

  [[nodiscard]] std::size_t take_turn(Task& flow) noexcept {
    const Instant now = scheduler_.now();
    if (std::exchange(asked_at_, now) + kContest < now && queue_.empty()) holder_ = &flow;
    if (&flow != holder_) {
      contested_until_ = now + kContest;
    } else if (now >= contested_until_ && queue_.empty()) {
      return SIZE_MAX;
    } else if (left_ != 0) {
      return left_;
    }
    if (queue_.empty() && now >= next_turn()) {
      give_turn(flow);
      return left_;
    }
    if (!flow.waiting.is_linked()) queue_.push_back(flow);
    scheduler_.expire_by(*this, next_turn());
    return 0;
  }

  void give_turn(const Task& flow) noexcept {
    holder_ = &flow;
    left_ = kTurnBytes;
  }

  void expire() noexcept override { scheduler_.wake(*this); }

  /// It runs again straight after the flow that it wakes, which may have had little to send.
  bool transmit() noexcept override {
    if (queue_.empty()) return false;
    if (scheduler_.now() < next_turn()) {
      scheduler_.expire_by(*this, next_turn());
      return false;
    }
    Task& flow = take_front(queue_);
    give_turn(flow);
    scheduler_.wake(flow);
    scheduler_.wake(*this);
    return false;
  }

  Scheduler& scheduler_;
  float nanoseconds_per_byte_;
  WaitingTasks queue_;
  /// Only compared, for it may have gone.
  const Task* holder_ = nullptr;
  std::size_t left_ = 0;
  /// When the port will have sent what it was given.
  Instant free_at_;
  Instant contested_until_;
  /// When any flow last wanted a turn.
  Instant asked_at_ = Instant::min();
};

}  // namespace pollux::transport
