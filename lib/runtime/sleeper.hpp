#pragma once

#include <poll.h>

#include <atomic>
#include <span>
#include <vector>

#include "base/descriptor.hpp"
#include "base/pinned.hpp"
#include "base/time.hpp"

namespace pollux::runtime {

/// Where one thread sleeps, and how others wake it. It lies down, looks for work once more, naps
/// any number of times, and gets up.
class Sleeper : Pinned {
 public:
  /// Throws `Error`.
  Sleeper();

  /// Any thread may call this one. It makes a system call only if the sleeper has lain down.
  void wake() noexcept;

  /// Naps will also end when one of `interrupts` is readable. Negative ones are ignored.
  void lie_down(std::span<const int> interrupts = {});
  /// Says whether it slept undisturbed.
  [[nodiscard]] bool nap(Duration length) noexcept;
  void get_up() noexcept { lying_.store(false, std::memory_order_relaxed); }

 private:
  Descriptor bell_;
  std::vector<pollfd> watched_;
  std::atomic<bool> lying_{false};
};

}  // namespace pollux::runtime
