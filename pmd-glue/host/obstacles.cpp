#include "pmd-glue/host/obstacles.hpp"

#include <linux/capability.h>
#include <rte_config.h>

#include <algorithm>

#include "base/shell_word.hpp"

namespace pollux::pmd::host {
namespace {

using MaybeObstacle = std::optional<Obstacle>;

/// A container gets its rights and devices from whoever starts it.
std::string granted(const Machine& machine, const std::string& command, const std::string& option) {
  return machine.is_container() ? "docker run " + option + " ..." : command;
}

MaybeObstacle lack_of_capability(const Machine& machine, unsigned number, const std::string& name) {
  if (machine.has_capability(number)) return std::nullopt;
  return Obstacle{"this process lacks CAP_" + name,
                  granted(machine, "sudo PROGRAM ...", "--user root --cap-add " + name)};
}

MaybeObstacle lack_of_device(const Machine& machine, const Path& device) {
  if (machine.may_read_and_write(device)) return std::nullopt;
  const std::string path = shell_word(("/" / device).string());
  const std::string option = "--device " + path;
  if (!machine.has(device))
    return Obstacle{"there is no " + path, granted(machine, "sudo udevadm trigger", option)};
  return Obstacle{"this user may not open " + path,
                  granted(machine, "sudo chown \"$USER\" " + path, "--user root " + option)};
}

/// A comma also divides the values of `--interface`.
MaybeObstacle lack_of_plain_name(const Interface& interface) {
  if (interface.name.find_first_of(",=[]") == std::string::npos) return std::nullopt;
  const std::string name = shell_word(interface.name);
  return Obstacle{"DPDK cannot take the name " + name,
                  "sudo ip link set dev " + name + " name NEW"};
}

MaybeObstacle lack_of_verbs(const Machine& machine, const Nic& nic) {
  const std::vector<std::string> verbs = machine.names_in(nic.pci_folder() / "infiniband_verbs");
  if (!verbs.empty()) return lack_of_device(machine, Path{"dev/infiniband"} / verbs.front());
  return Obstacle{nic.pci + " has no verbs device", "sudo modprobe -a mlx5_ib ib_uverbs"};
}

MaybeObstacle lack_of_rdma_core(const Machine& machine) {
  if (machine.has("etc/libibverbs.d/mlx5.driver") ||
      machine.has("usr/local/etc/libibverbs.d/mlx5.driver"))
    return std::nullopt;
  return Obstacle{"rdma-core's mlx5 provider is not installed",
                  "sudo apt-get install ibverbs-providers"};
}

MaybeObstacle lack_of_mlx5_driver(const Machine& machine) {
  const std::vector<std::string> drivers = machine.names_in(machine.driver_folder);
  const auto is_mlx5 = [](const std::string& name) { return name.starts_with("librte_net_mlx5."); };
  // Without that folder they are linked in.
  if (drivers.empty() || std::ranges::any_of(drivers, is_mlx5)) return std::nullopt;
  // Debian's packages end in the ABI's number, which is the year after that of a November release.
  return Obstacle{"DPDK's mlx5 driver is not installed",
                  "sudo apt-get install librte-net-mlx5-" + std::to_string(RTE_VER_YEAR + 1)};
}

/// Without an IOMMU the NIC needs physical addresses, which only hugepages keep.
std::vector<MaybeObstacle> to_physical_addresses(const Machine& machine, std::uint64_t bytes) {
  return {lack_of_hugepages(machine, bytes),
          lack_of_capability(machine, CAP_SYS_ADMIN, "SYS_ADMIN"),
          lack_of_capability(machine, CAP_SYS_RAWIO, "SYS_RAWIO")};
}

std::vector<MaybeObstacle> to_vfio(const Machine& machine, const Nic& nic, std::uint64_t bytes) {
  const Path link = nic.pci_folder() / "iommu_group";
  const std::string group = machine.target(link).filename();
  const bool unprotected = machine.first_line(link / "name") == "vfio-noiommu";
  std::vector<MaybeObstacle> all =
      unprotected ? to_physical_addresses(machine, bytes)
                  : std::vector<MaybeObstacle>{lack_of_memlock(machine, bytes)};
  all.push_back(lack_of_device(machine, "dev/vfio/vfio"));
  all.push_back(lack_of_device(machine, "dev/vfio/" + (unprotected ? "noiommu-" + group : group)));
  if (const std::optional<std::string> other = kernel_neighbour(machine, nic)) {
    all.emplace_back(Obstacle{nic.pci + " shares its IOMMU group with " + *other +
                                  ", which the kernel drives, so one must move to another slot",
                              "lspci -k -s " + *other});
  }
  return all;
}

std::vector<MaybeObstacle> possible_obstacles(const Machine& machine, const Nic& nic,
                                              std::uint64_t bytes) {
  if (nic.access == Access::vfio) return to_vfio(machine, nic, bytes);
  if (nic.access == Access::uio) return to_physical_addresses(machine, bytes);
  const MaybeObstacle link = lack_of_link(nic.interface.value());
  const MaybeObstacle rights = lack_of_capability(machine, CAP_NET_RAW, "NET_RAW");
  if (nic.access == Access::af_packet) return {link, rights, lack_of_plain_name(*nic.interface)};
  return {link, rights,
          // Starting a virtual function sets its interface's flags.
          machine.has(nic.pci_folder() / "physfn")
              ? lack_of_capability(machine, CAP_NET_ADMIN, "NET_ADMIN")
              : std::nullopt,
          lack_of_memlock(machine, bytes), lack_of_verbs(machine, nic), lack_of_rdma_core(machine),
          lack_of_mlx5_driver(machine)};
}

}  // namespace

std::optional<Obstacle> lack_of_hugepages(const Machine& machine, std::uint64_t bytes) {
  const Machine::Hugepages pages = machine.hugepages();
  if (pages.page_bytes == 0) {
    return Obstacle{"the kernel has no hugepages, so it needs replacing",
                    "sudo apt-get install linux-image-generic"};
  }
  const std::uint64_t free_bytes = pages.free * pages.page_bytes;
  if (free_bytes >= bytes) return std::nullopt;
  // Buffers and rings take them too.
  const std::uint64_t more = (4 * bytes - free_bytes - 1) / pages.page_bytes + 1;
  return Obstacle{in_mebibytes(free_bytes) + " of hugepages are free, and an engine takes " +
                      in_mebibytes(bytes),
                  "sudo sysctl vm.nr_hugepages=" + std::to_string(pages.total + more) +
                      (machine.is_container() ? "  # on the host" : "")};
}

std::optional<Obstacle> lack_of_memlock(const Machine& machine, std::uint64_t bytes) {
  const std::uint64_t limit = machine.lockable_bytes().value_or(bytes);
  if (limit >= bytes) return std::nullopt;
  return Obstacle{
      "this process may lock " + in_mebibytes(limit) + ", and mlx5 and VFIO lock " +
          in_mebibytes(bytes) + " or more",
      granted(machine, "sudo prlimit --pid $$ --memlock=unlimited", "--ulimit memlock=-1")};
}

std::optional<Obstacle> lack_of_link(const Interface& interface) {
  if (interface.up) return std::nullopt;
  const std::string name = shell_word(interface.name);
  return Obstacle{name + " is down", "sudo ip link set dev " + name + " up"};
}

std::string in_one_line(const Obstacle& obstacle) {
  return obstacle.cause + ": run " + obstacle.command;
}

std::optional<std::string> why_mtu_is_too_large(const Interface& interface, std::size_t mtu) {
  if (mtu <= interface.mtu) return std::nullopt;
  const std::string name = shell_word(interface.name);
  const std::string has = std::to_string(interface.mtu);
  return name + " has an MTU of " + has + ": give --mtu " + has + ", or run sudo ip link set dev " +
         name + " mtu " + std::to_string(mtu);
}

std::optional<std::string> why_address_is_taken(const Machine& machine, Ipv4 address) {
  const Interface* const owner = machine.owner_of(address);
  if (owner == nullptr) return std::nullopt;
  return "--address " + to_string(address) + " is the kernel's own, on " + shell_word(owner->name) +
         ", and both would answer to it: give Pollux a free address in that network";
}

std::vector<Obstacle> obstacles_to(const Machine& machine, const Nic& nic, std::uint64_t bytes) {
  std::vector<Obstacle> obstacles;
  for (const MaybeObstacle& obstacle : possible_obstacles(machine, nic, bytes)) {
    if (obstacle) obstacles.push_back(*obstacle);
  }
  return obstacles;
}

std::string in_mebibytes(std::uint64_t bytes) { return std::to_string(bytes >> 20U) + " MiB"; }

}  // namespace pollux::pmd::host
