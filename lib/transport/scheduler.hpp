#pragma once

#include <boost/intrusive/set.hpp>

#include <array>
#include <cstdint>
#include <utility>

#include "base/intrusive.hpp"
#include "base/pinned.hpp"
#include "base/time.hpp"
#include "net/interface.hpp"
#include "transport/absence.hpp"

namespace pollux::transport {

/// One direction of a flow, while it has something to do.
class Task : Pinned {
 public:
  virtual ~Task() = default;

  /// Queues frames while the interface has room. True if it has more.
  virtual bool transmit() noexcept = 0;
  /// Follows `settle_later`, or `transmit` once the frames have left and the clock has been read.
  virtual void settle() noexcept {}
  /// Called at the time that the task asked for, or earlier. It may destroy the task.
  virtual void expire() noexcept = 0;

  /// For the one list that a task may wait in: for a neighbour's address, or for room.
  ListHook waiting;

 private:
  friend class Scheduler;

  ListHook ready_;
  ListHook unsettled_;
  /// A timer is in a batch or in the tree, and not both.
  ListHook batched_;
  boost::intrusive::set_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>,
                                    boost::intrusive::optimize_size<true>>
      timer_;
  Instant due_ = kNever;
};

using WaitingTasks = List<Task, &Task::waiting>;

/// Gives tasks their turns at the interface, and their timers.
class Scheduler : Pinned {
 public:
  Scheduler(net::Interface& interface, const Clock& clock, Absence absence) noexcept
      : interface_{interface}, clock_{clock}, now_{clock.now()}, absence_{absence} {}

  /// The last reading of the clock.
  [[nodiscard]] Instant now() const noexcept { return now_; }
  Instant read_clock() noexcept {
    const Instant last = std::exchange(now_, std::max(now_, clock_.now()));
    absence_.on_reading(clock_, last, now_);
    return now_;
  }
  [[nodiscard]] Absence& absence() noexcept { return absence_; }

  [[nodiscard]] bool has_ready() const noexcept { return !ready_.empty(); }
  void wake(Task& task) noexcept {
    if (!task.ready_.is_linked()) ready_.push_back(task);
  }
  /// For acknowledgements, which should not wait behind data.
  void wake_first(Task& task) noexcept {
    if (!task.ready_.is_linked()) ready_.push_front(task);
  }
  void wake_all(WaitingTasks& tasks) noexcept {
    while (!tasks.empty()) wake(take_front(tasks));
  }

  /// A timer only ever moves earlier. Most are put off again and again, and it is cheaper to let
  /// one expire early than to move it each time.
  void expire_by(Task& task, Instant due) noexcept {
    if (!expires_by(task, due)) [[unlikely]]
      move_timer(task, due);
  }
  [[nodiscard]] static bool expires_by(const Task& task, Instant due) noexcept {
    return task.due_ <= due;
  }
  /// For a task that does not. It expires up to a quarter of the wait early, together with others,
  /// and that takes constant time.
  void expire_about(Task& task, Instant due) noexcept;

  /// Has `Task::settle` called by the start of the next turn.
  void settle_later(Task& task) noexcept {
    if (!task.unsettled_.is_linked()) unsettled_.push_back(task);
  }
  void settle() noexcept {
    while (!unsettled_.empty()) take_front(unsettled_).settle();
  }

  /// Each says whether it did anything.
  bool transmit() noexcept { return (!ready_.empty() || interface_.backed_up()) && run_ready(); }
  bool expire() noexcept { return next_due() <= now_ && run_expired(); }

  [[nodiscard]] Instant next_deadline() const noexcept;

 private:
  struct Earlier {
    bool operator()(const Task& left, const Task& right) const noexcept {
      return left.due_ < right.due_;
    }
  };

  /// Tasks that share one timer in the tree.
  struct Batch final : Task {
    bool transmit() noexcept override { return false; }
    void expire() noexcept override;

    Scheduler* scheduler = nullptr;
    List<Task, &Task::batched_> tasks;
  };
  /// For waits from 2^15 to 2^28 ns: a level for each power of two, with its own ring of batches.
  static constexpr unsigned kFirstLevel = 15;
  static constexpr unsigned kLevels = 13;
  static constexpr unsigned kBatchesPerLevel = 16;

  [[nodiscard]] Instant next_due() const noexcept {
    return timers_.empty() ? kNever : timers_.begin()->due_;
  }
  void move_timer(Task& task, Instant due) noexcept;
  bool run_ready() noexcept;
  bool run_expired() noexcept;

  net::Interface& interface_;
  const Clock& clock_;
  Instant now_;
  Absence absence_;
  List<Task, &Task::ready_> ready_;
  List<Task, &Task::unsettled_> unsettled_;
  boost::intrusive::multiset<
      Task, boost::intrusive::member_hook<Task, decltype(Task::timer_), &Task::timer_>,
      boost::intrusive::compare<Earlier>, boost::intrusive::constant_time_size<false>>
      timers_;
  std::array<std::array<Batch, kBatchesPerLevel>, kLevels> batches_;
};

}  // namespace pollux::transport
