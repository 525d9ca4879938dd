#pragma once

#include <poll.h>

#include <atomic>
#include <memory>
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
  /// And this one: an eventfd for a process that is not trusted. A write to it ends a nap, for as
  /// long as the result is kept, which must not be longer than the sleeper. Throws `Error`.
  [[nodiscard]] std::shared_ptr<const Descriptor> lend_bell();

  /// Naps will also end when one of `interrupts` is readable. Negative ones are ignored.
  void lie_down(std::span<const int> interrupts = {});
  /// Says whether it slept undisturbed.
  [[nodiscard]] bool nap(Duration length) noexcept;
  void get_up() noexcept { lying_.store(false, std::memory_order_relaxed); }

 private:
  Descriptor bell_;
  /// An epoll set. A borrower controls its bell's counter and whether it blocks, so we never read
  /// or write one, and only watch for its edges.
  Descriptor lent_bells_;
  std::atomic<bool> has_lent_{false};
  std::vector<pollfd> watched_;
  std::atomic<bool> lying_{false};
};

}  // namespace pollux::runtime
