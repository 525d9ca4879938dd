#pragma once

#include <fmt/format.h>
#include <sched.h>

#include <string>
#include <vector>

namespace pollux::test {

/// The EAL's argument for a main lcore and `count` workers, on any of the CPUs that the test may
/// use.
[[nodiscard]] inline std::string with_workers(unsigned count) {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<std::size_t> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return fmt::format("--lcores=(0-{})@({})", count, fmt::join(cpus, ","));
}

}  // namespace pollux::test
