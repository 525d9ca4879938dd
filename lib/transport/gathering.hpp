#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

#include "base/time.hpp"

namespace pollux::transport {

/// How long frames may wait in the interface for others to share their burst. Nothing can send them
/// while the application computes, so one that has kept them waiting goes without for a while.
class Gathering {
 public:
  [[nodiscard]] bool is_allowed(Instant now) const noexcept { return now >= barred_until_; }
  [[nodiscard]] bool holds_frames() const noexcept { return oldest_ != kNever; }

  /// Says whether they should all leave now. It counts from the last departure, so frames that come
  /// slowly do not wait at all.
  [[nodiscard]] bool add(Instant now) noexcept {
    oldest_ = std::min(oldest_, now);
    return now - departed_at_ >= kUsualWait;
  }

  void on_departure(Instant now) noexcept {
    departed_at_ = now;
    const Duration waited = now - std::exchange(oldest_, kNever);
    ++prompt_departures_;
    if (waited > kLongWait && std::exchange(prompt_departures_, 0) < kDeparturesToForgive)
      barred_until_ = now + kPenalty * waited;
  }

 private:
  static constexpr Duration kUsualWait = std::chrono::microseconds{5};
  /// More than an interrupt takes.
  static constexpr Duration kLongWait = std::chrono::microseconds{50};
  static constexpr int kPenalty = 32;
  /// A long wait that comes alone is more likely a thread that lost its core than a slow handler.
  static constexpr std::uint64_t kDeparturesToForgive = 64;

  Instant oldest_ = kNever;
  Instant departed_at_;
  Instant barred_until_;
  std::uint64_t prompt_departures_ = 0;
};

}  // namespace pollux::transport
