#pragma once

#include <chrono>
#include <cstdint>

#include <pollux/settings.hpp>

#include "base/time.hpp"

namespace pollux {

/// How one thread polls while it finds nothing: it soon yields if others are waiting for its
/// core, and makes a system call to find that out only when it has cause to suspect it.
class Backoff {
 public:
  /// For a caller that counts its empty polls, and should not pay for the time on each.
  void relax(std::uint64_t streak, const Clock& clock) noexcept {
    if (streak == 1) idle_since_ = kNever;
    if (sharing_ || streak % kPollsPerLook == kPollsPerLook - 1) [[unlikely]]
      look(clock);
  }

  /// For one that knows the time, and has found nothing from `since` to `now`.
  void wait(Instant since, Instant now, const Clock& clock) noexcept;

  /// Another thread may want this core: one has just had it, or ours has just been woken on it.
  void suspect(Instant now) noexcept;

 private:
  static constexpr std::uint64_t kPollsPerLook = 64;

  void look(const Clock& clock) noexcept;
  void yield(const Clock& clock) noexcept;

  bool sharing_ = false;
  Instant idle_since_ = kNever;
  Instant probed_at_;
  Instant suspicious_until_;
  std::uint32_t yields_ = 0;
  long switches_before_ = 0;
};

/// When a thread that finds nothing may sleep, and for how long.
class NapSchedule {
 public:
  static constexpr Duration kStayAwake = std::chrono::milliseconds{100};

  void on_work(Instant now) noexcept { worked_at_ = now; }
  [[nodiscard]] bool due(Instant now) const noexcept;
  /// When a nap that starts `now` should end.
  [[nodiscard]] Instant nap_end(Instant now) const noexcept;
  void on_waking(Instant now) noexcept;

 private:
  Instant worked_at_;
  /// The end of the last nap in a long silence.
  Instant roused_at_;
};

/// `channel::Host::relax` and `pause` for the calling thread. The second says whether it slept.
void relax_thread(std::uint64_t streak, const Clock& clock) noexcept;
bool pause_thread(Instant since, Instant deadline, const Clock& clock, Idle idle) noexcept;

/// Far above a round trip, and a few times what it costs to sleep and be woken.
inline constexpr Duration kPatience = std::chrono::microseconds{200};

}  // namespace pollux
