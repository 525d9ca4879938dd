#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/pinned.hpp"
#include "pmd-glue/threads.hpp"

namespace pollux::pmd {

/// DPDK's environment. A process can start it once, and it must outlive every pool and port.
///
/// If the arguments choose lcores, the calling thread stays on the main one, as in any DPDK
/// program. If they do not, no thread is pinned.
class Eal : Pinned {
 public:
  /// `arguments` lack the program's name. Throws `UsageError` if one is wrong, and else `Error`.
  explicit Eal(std::vector<std::string> arguments);
  ~Eal();

  /// Throws `Error` if this process has already used its one start.
  static void check_unused();

  [[nodiscard]] const Cpus& main_lcore() const noexcept { return main_lcore_; }
  [[nodiscard]] const std::vector<Cpus>& worker_lcores() const noexcept { return worker_lcores_; }
  /// Whether the arguments chose them. Otherwise there is one for each CPU.
  [[nodiscard]] bool has_chosen_lcores() const noexcept { return has_chosen_lcores_; }
  /// Wherever the calling thread could run before: the place for threads that mostly sleep.
  [[nodiscard]] const Cpus& unpinned() const noexcept { return unpinned_; }

  [[nodiscard]] bool on_hugepages() const noexcept { return on_hugepages_; }
  /// The memory set aside at the start, unless it is taken as it is needed.
  [[nodiscard]] std::optional<std::size_t> memory_bytes() const noexcept { return memory_bytes_; }

 private:
  Cpus unpinned_ = this_thread_cpus();
  Cpus main_lcore_ = unpinned_;
  std::vector<Cpus> worker_lcores_;
  bool has_chosen_lcores_ = false;
  bool on_hugepages_ = false;
  std::optional<std::size_t> memory_bytes_;
};

}  // namespace pollux::pmd
