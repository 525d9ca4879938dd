#pragma once

#include <cstddef>

#include "base/time.hpp"
#include "pmd-glue/packet.hpp"

namespace pollux::transport {

/// How long frames may have lain in the port because the engine was not running: its thread had
/// lost the core, or was with its application. That delay is no queue, and must not shrink a
/// window.
class Absence {
 public:
  /// Shorter ones than `least` are left to look like a queue.
  explicit Absence(Duration least) noexcept : least_{least} {}

  [[nodiscard]] Duration length() const noexcept { return length_; }
  /// Whether the last reading came so long after the one before that it may be late for what it
  /// times.
  [[nodiscard]] bool made_late(Instant reading) const noexcept { return reading == late_reading_; }

  void on_reading(const Clock& clock, Instant last, Instant now) noexcept {
    if (now - last > least_) [[unlikely]]
      on_gap(clock.unattended(last, now), now);
  }
  /// For each poll of the port, once its frames have been handled.
  void on_burst(std::size_t frames) noexcept {
    if (frames < pmd::kBurst || --bursts_left_ == 0) length_ = {};
  }

 private:
  /// A receive ring's worth. If it is not empty by then, the rest is a queue after all.
  static constexpr unsigned kBurstsToCatchUp = 32;
  /// In units of `least`: more than a busy turn takes.
  static constexpr int kLate = 4;

  void on_gap(Duration gap, Instant now) noexcept {
    if (gap > kLate * least_) late_reading_ = now;
    if (gap <= least_ || gap < length_) return;
    length_ = gap;
    bursts_left_ = kBurstsToCatchUp;
  }

  Duration least_;
  Duration length_{};
  Instant late_reading_ = kNever;
  unsigned bursts_left_ = 0;
};

}  // namespace pollux::transport
