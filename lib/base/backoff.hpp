#pragma once

#include <chrono>
#include <cstdint>

#include <pollux/settings.hpp>

#include "base/time.hpp"

namespace pollux {

/// Tells from a thread's own readings of the clock whether it keeps losing its core. A long wait
/// alone says nothing: whoever it waits for may just be slow.
class LossSpotter {
 public:
  /// The thread has found nothing from `since` to `now`.
  void note(Instant since, Instant now) noexcept;
  /// If so, every empty poll should be noted: a loss shows only if no work comes before the next.
  [[nodiscard]] bool is_stalled() const noexcept { return stalled_; }
  [[nodiscard]] bool keeps_losing(Instant now) const noexcept;
  /// It has given up its core by choice.
  void excuse() noexcept { stalled_ = false; }

 private:
  bool stalled_ = false;
  unsigned losses_in_a_row_ = 0;
  Instant since_;
  Instant seen_at_;
  Instant lost_at_;
};

/// How one thread polls while it finds nothing: it soon yields if others are waiting for its
/// core, and makes a system call to find that out only when it has cause to suspect it.
class Backoff {
 public:
  /// For a caller that counts its empty polls, and should not pay for the time on each.
  void relax(std::uint64_t streak, const Clock& clock) noexcept {
    if (streak == 1) idle_since_ = kNever;
    if (sharing_ || streak % kPollsPerLook == kPollsPerLook - 1 || losses_.is_stalled())
        [[unlikely]]
      look(clock);
  }

  /// For one that knows the time, and has found nothing from `since` to `now`.
  void wait(Instant since, Instant now, const Clock& clock) noexcept;

  /// Another thread may want this core: one has just had it, or ours has just been woken on it.
  void suspect(Instant now) noexcept;
  /// Threads are waking one another, and any of them may land on this core: yields without a probe.
  void make_way() noexcept {
    sharing_ = true;
    yields_ = 0;
  }

 private:
  static constexpr std::uint64_t kPollsPerLook = 64;

  void look(const Clock& clock) noexcept;
  void yield(const Clock& clock) noexcept;

  bool sharing_ = false;
  LossSpotter losses_;
  Instant idle_since_ = kNever;
  Instant probed_at_;
  Instant shared_at_;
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
/// `Backoff::make_way` for the calling thread.
void make_way_for_woken() noexcept;
/// The calling thread has woken another, whose turns may be too short to show as losses of its
/// core. Whichever `Backoff` it next waits with takes that as cause for suspicion.
void note_woken() noexcept;

/// Far above a round trip, and a few times what it costs to sleep and be woken.
inline constexpr Duration kPatience = std::chrono::microseconds{200};

}  // namespace pollux
