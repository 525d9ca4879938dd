#include "transport/scheduler.hpp"

#include <algorithm>
#include <bit>
#include <chrono>

namespace pollux::transport {
namespace {

// These bound a turn, so that frames keep being received.
constexpr int kVisitsPerTurn = 64;
constexpr int kBurstsPerTurn = 4;
constexpr int kTimersPerTurn = 64;
constexpr int kTasksPerBatchTimer = 16;

/// Nothing announces that a dry pool or a refusing link has recovered.
constexpr Duration kRetryInterval = std::chrono::milliseconds{1};

}  // namespace

Instant Scheduler::next_deadline() const noexcept {
  if (!unsettled_.empty()) return now_;
  const bool stuck = !ready_.empty() || interface_.backed_up();
  return std::min(next_due(), stuck ? now_ + kRetryInterval : kNever);
}

[[gnu::noinline]] void Scheduler::move_timer(Task& task, Instant due) noexcept {
  task.timer_.unlink();
  task.batched_.unlink();
  task.due_ = due;
  timers_.insert(task);
}

void Scheduler::expire_about(Task& task, Instant due) noexcept {
  const auto wait = static_cast<std::uint64_t>(std::max(due - now_, Duration{}).count());
  const unsigned level = static_cast<unsigned>(std::bit_width(wait >> kFirstLevel)) - 1;
  if (level >= kLevels) return move_timer(task, due);
  const unsigned shift = kFirstLevel + level - 2;
  const Duration::rep tick = due.time_since_epoch().count() >> shift;
  const Instant early{Duration{tick << shift}};
  Batch& batch = batches_[level][static_cast<std::size_t>(tick) % kBatchesPerLevel];
  // One from an earlier lap may be overdue.
  if (batch.due_ < early) return move_timer(task, due);
  batch.scheduler = this;
  expire_by(batch, early);
  task.timer_.unlink();
  task.batched_.unlink();
  task.due_ = early;
  batch.tasks.push_back(task);
}

void Scheduler::Batch::expire() noexcept {
  List<Task, &Task::batched_> some;
  for (int count = 0; count < kTasksPerBatchTimer && !tasks.empty(); ++count)
    some.push_back(take_front(tasks));
  if (!tasks.empty()) scheduler->expire_by(*this, scheduler->now());
  while (!some.empty()) {
    Task& task = take_front(some);
    task.due_ = kNever;
    task.expire();
  }
}

bool Scheduler::run_ready() noexcept {
  bool worked = interface_.flush(now_);
  int bursts = 1;
  for (int visit = 0; visit < kVisitsPerTurn && !ready_.empty(); ++visit) {
    if (!interface_.has_room() &&
        !(bursts++ < kBurstsPerTurn && interface_.flush(now_) && interface_.has_room()))
      break;
    Task& task = take_front(ready_);
    settle_later(task);
    if (!task.transmit()) {
      worked = true;
      continue;
    }
    wake(task);
    // It stopped with room to spare, so the pool is dry.
    if (interface_.has_room()) break;
  }
  if (unsettled_.empty()) return worked;
  worked |= interface_.flush(now_) || interface_.has_loopback();
  read_clock();
  settle();
  return worked;
}

bool Scheduler::run_expired() noexcept {
  for (int count = 0; count < kTimersPerTurn && next_due() <= now_; ++count) {
    Task& task = *timers_.begin();
    task.timer_.unlink();
    task.due_ = kNever;
    task.expire();
  }
  return true;
}

}  // namespace pollux::transport
