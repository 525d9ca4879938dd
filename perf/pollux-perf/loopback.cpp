#include "loopback.hpp"

#include <sched.h>
#include <spdlog/fmt/fmt.h>
#include <unistd.h>

#include <pollux/error.hpp>

#include <random>
#include <string>
#include <vector>

namespace pollux::perf {
namespace {

/// The application on the first CPU that this process may use, and the poller on the next.
std::string lcores(Progress progress) {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    throw Error{"cannot tell which CPUs to use: give EAL arguments, such as -l 0,1, before --"};
  }
  std::vector<std::size_t> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  if (progress == Progress::inlined) return fmt::format("--lcores=0@{}", cpus.front());
  return fmt::format("--lcores=0@{},1@{}", cpus.front(), cpus.at(cpus.size() > 1 ? 1 : 0));
}

}  // namespace

void add_loopback(Settings& settings) {
  if (!settings.interface.empty())
    throw UsageError{"--loopback has ports of its own: drop --interface"};
  if (settings.address.empty()) settings.address = {"192.0.2.1/24", "192.0.2.2/24"};
  if (settings.address.size() != 2) {
    throw UsageError{"--loopback has two ports: give --address twice, or not at all"};
  }

  std::vector<std::string>& eal = settings.eal;
  if (eal.empty()) eal = {lcores(settings.progress), "--no-pci"};

  // Processes in different PID namespaces may share the abstract sockets.
  const std::string socket = fmt::format("pollux-perf-{}-{:x}", ::getpid(), std::random_device{}());
  eal.push_back("--vdev=net_memif0,role=server,socket=" + socket);
  eal.push_back("--vdev=net_memif1,role=client,socket=" + socket);
}

}  // namespace pollux::perf
