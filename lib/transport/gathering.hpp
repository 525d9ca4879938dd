#pragma once

#include <algorithm>
#include <chrono>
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
    if (waited > kLongWait) barred_until_ = now + kPenalty * waited;
  }

 private:
  static constexpr Duration kUsualWait = std::chrono::microseconds{5};
  /// More than an interrupt takes.
  static constexpr Duration kLongWait = std::chrono::microseconds{50};
  static constexpr int kPenalty = 32;

  Instant oldest_ = kNever;
  Instant departed_at_;
  Instant barred_until_;
};

}  // namespace pollux::transport
