#pragma once

#include <functional>
#include <map>
#include <memory_resource>
#include <optional>
#include <utility>

#include "base/pinned.hpp"
#include "base/time.hpp"

namespace pollux::sim {

class Alarm;

/// Virtual time, which jumps from one alarm to the next. Alarms for one instant ring in the order
/// in which they were set.
class Scheduler final : public Clock {
 public:
  [[nodiscard]] Instant now() const noexcept override { return now_; }

  /// Rings the next alarm if it is due by `deadline`. Otherwise moves on to `deadline`, and returns
  /// false. An alarm may call this in turn.
  bool step(Instant deadline);

  /// For all that the model keeps for each frame and event, so that once warm it stays off the
  /// heap.
  [[nodiscard]] std::pmr::memory_resource* memory() noexcept { return &memory_; }

 private:
  friend class Alarm;
  using Agenda = std::pmr::multimap<Instant, Alarm*>;

  static constexpr std::size_t kLargestPooledBytes = 16384;  // Holds a jumbo frame.

  // Like a real clock, it does not start at zero.
  Instant now_{std::chrono::hours{1}};
  std::pmr::unsynchronized_pool_resource memory_{
      {.largest_required_pool_block = kLargestPooledBytes}};
  Agenda agenda_{&memory_};
};

/// Runs an action once for each time that it is set.
class Alarm : Pinned {
 public:
  Alarm(Scheduler& scheduler, std::function<void()> action)
      : scheduler_{scheduler}, action_{std::move(action)} {}
  ~Alarm() { cancel(); }

  /// Replaces any earlier setting. A time that has passed means now, and `kNever` cancels.
  void set(Instant when);
  /// Keeps a setting that is sooner.
  void set_no_later_than(Instant when);
  void cancel() noexcept;

 private:
  friend class Scheduler;

  Scheduler& scheduler_;
  std::function<void()> action_;
  std::optional<Scheduler::Agenda::iterator> entry_;
};

}  // namespace pollux::sim
