#include "runtime/turn_lock.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace pollux::runtime {
namespace {

bool membarrier(membarrier_cmd command) noexcept {
  return syscall(SYS_membarrier, command, 0, 0) == 0;
}

/// A turn is short, unless its thread has lost the processor: perhaps to the one that waits.
template <class Condition>
void wait_until(Condition condition) {
  constexpr unsigned kYields = 64;
  for (unsigned tries = 0; !condition(); ++tries) {
    if (tries < kYields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds{20});
    }
  }
}

}  // namespace

TurnLock::TurnLock(void (*on_favoured)() noexcept) noexcept
    : can_favour_{membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)},
      on_favoured_{on_favoured} {}

TurnLock::Turn TurnLock::take() {
  if (std::atomic<bool>* flag = enter_as_favourite()) return Turn{flag};
  const std::scoped_lock one_at_a_time{waiters_};
  awaited_.store(true, std::memory_order_relaxed);
  wait_until([this] { return !held_.exchange(true, std::memory_order_acquire); });
  wait_until([this] { return end_favour(); });
  awaited_.store(false, std::memory_order_relaxed);
  turns_in_a_row_ = 0;
  return Turn{&held_};
}

std::atomic<bool>* TurnLock::try_enter() noexcept {
  // Looking first spares a busy favourite the barrier.
  if (awaited_.load(std::memory_order_relaxed) || held_.load(std::memory_order_relaxed) ||
      favourite_.load(std::memory_order_acquire)->taken.load(std::memory_order_relaxed) ||
      held_.exchange(true, std::memory_order_acquire)) {
    return nullptr;
  }
  if (!end_favour()) {
    held_.store(false, std::memory_order_release);
    return nullptr;
  }
  turns_in_a_row_ = last_thread_ == this_thread() ? turns_in_a_row_ + 1 : 1;
  last_thread_ = this_thread();
  return turns_in_a_row_ == kTurnsToFavour && can_favour_ ? favour_this_thread() : &held_;
}

std::atomic<bool>* TurnLock::favour_this_thread() noexcept {
  for (Seat& seat : seats_) {
    if (seat.thread == nullptr) seat.thread = this_thread();
    if (seat.thread != this_thread()) continue;
    turns_in_a_row_ = 0;
    seat.taken.store(true, std::memory_order_relaxed);
    favourite_.store(&seat, std::memory_order_release);
    held_.store(false, std::memory_order_release);
    on_favoured_();
    return &seat.taken;
  }
  return &held_;
}

bool TurnLock::end_favour() noexcept {
  if (Seat* const seat = favourite_.load(std::memory_order_relaxed); seat != &nobody_) {
    favourite_.store(&nobody_, std::memory_order_release);
    // After this either the favourite has seen that store, or we see its seat taken.
    membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    leaving_ = seat;
  }
  // Pairs with the release in `~Turn`.
  if (leaving_->taken.load(std::memory_order_acquire)) return false;
  leaving_ = &nobody_;
  return true;
}

}  // namespace pollux::runtime
