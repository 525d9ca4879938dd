#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "base/pinned.hpp"

namespace pollux::runtime {

/// The right to run an engine, which one thread has at a time.
///
/// A thread that takes it many times in a row becomes its favourite, and from then on enters with
/// plain loads and stores: it marks its own seat, then checks that it is still the favourite.
/// Anyone else takes an atomic flag, ends the favour, and then checks that seat. A store followed
/// by a load needs a fence on both sides; `membarrier` lets the other thread pay for the two.
class TurnLock : Pinned {
 public:
  /// Held until it is destroyed, unless it is false.
  class [[nodiscard]] Turn : Pinned {
   public:
    explicit Turn(std::atomic<bool>* flag) noexcept : flag_{flag} {}
    ~Turn() {
      if (flag_ != nullptr) flag_->store(false, std::memory_order_release);
    }
    explicit operator bool() const noexcept { return flag_ != nullptr; }

   private:
    std::atomic<bool>* flag_;
  };

  /// Ending a favour costs about as much as this many turns save.
  static constexpr std::uint32_t kTurnsToFavour = 1024;
  /// Threads after these are never favoured.
  static constexpr std::size_t kSeats = 16;

  /// A thread calls `on_favoured`, in its turn, whenever it becomes the favourite.
  explicit TurnLock(void (*on_favoured)() noexcept = []() noexcept {}) noexcept;

  /// Never waits. Fails while another thread has the turn or is waiting for it.
  Turn try_take() noexcept {
    if (std::atomic<bool>* flag = enter_as_favourite()) [[likely]] {
      return Turn{flag};
    }
    return Turn{try_enter()};
  }

  /// Waits, ahead of every `try_take`.
  Turn take();

 private:
  using ThreadId = const void*;

  /// One thread's for good, so that a former favourite, however late, marks nobody else's.
  struct Seat {
    ThreadId thread = nullptr;
    std::atomic<bool> taken{false};
  };

  /// One load, where a `thread_local` in a shared library would be a call.
  static ThreadId this_thread() noexcept { return __builtin_thread_pointer(); }

  /// These return the flag to clear on leaving, or null.
  std::atomic<bool>* enter_as_favourite() noexcept {
    Seat* const seat = favourite_.load(std::memory_order_acquire);
    if (seat->thread != this_thread()) return nullptr;
    seat->taken.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (favourite_.load(std::memory_order_acquire) == seat) return &seat->taken;
    seat->taken.store(false, std::memory_order_release);
    return nullptr;
  }
  std::atomic<bool>* try_enter() noexcept;
  std::atomic<bool>* favour_this_thread() noexcept;

  /// With `held_`: ends any favour, and says whether the last favourite has left.
  bool end_favour() noexcept;

  Seat nobody_;
  std::atomic<Seat*> favourite_{&nobody_};
  std::array<Seat, kSeats> seats_;
  std::atomic<bool> held_{false};
  std::atomic<bool> awaited_{false};
  std::mutex waiters_;

  // Guarded by `held_`.
  Seat* leaving_ = &nobody_;
  ThreadId last_thread_ = nullptr;
  std::uint32_t turns_in_a_row_ = 0;

  bool can_favour_;
  void (*on_favoured_)() noexcept;
};

}  // namespace pollux::runtime
