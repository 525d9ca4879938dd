#pragma once

#include <cstddef>
#include <cstdint>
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
  /// How often that has had to grow, to tell the model's allocations from the library's.
  [[nodiscard]] std::uint64_t heap_allocations() const noexcept { return heap_.allocations; }

 private:
  friend class Alarm;
  using Agenda = std::pmr::multimap<Instant, Alarm*>;

  struct CountingHeap final : std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t alignment) override;
    void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override;
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }

    std::uint64_t allocations = 0;
  };

  static constexpr std::size_t kLargestPooledBytes = 16384;  // Holds a jumbo frame.

  // Like a real clock, it does not start at zero.
  Instant now_{std::chrono::hours{1}};
  CountingHeap heap_;
  std::pmr::unsynchronized_pool_resource memory_{
      {.largest_required_pool_block = kLargestPooledBytes}, &heap_};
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
