#include "pmd-glue/mlx5.hpp"

#include <ifaddrs.h>
#include <linux/capability.h>
#include <net/if.h>
#include <netinet/in.h>
#include <rte_ethdev.h>
#include <rte_flow.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <string_view>

#include <pollux/error.hpp>

#include "pmd-glue/port.hpp"

namespace pollux::pmd::mlx5 {
namespace {

bool has_right(unsigned capability) noexcept {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
}

bool may_pin_memory() noexcept {
  rlimit limit{};
  return has_right(CAP_IPC_LOCK) ||
         (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY);
}

/// The rules would take that address's UDP from the kernel, and with it DNS and NTP.
void check_address_is_free(Ipv4 address) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) {
    throw Error{"cannot list the kernel's addresses, which mlx5 must spare: allow netlink sockets"};
  }
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list{first, freeifaddrs};
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
    const in_addr owned = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr;
    if (Ipv4{rte_be_to_cpu_32(owned.s_addr)} != address) continue;
    throw UsageError{"--address " + to_string(address) + " is the kernel's, on " + entry->ifa_name +
                     ": give Pollux an unused address of the subnet"};
  }
}

/// The driver would write a larger one to the kernel's interface, and leave it there.
void check_mtu(std::uint16_t port, const std::string& interface, const PortNeeds& needs) {
  std::uint16_t present = 0;
  const std::size_t wanted = needs.max_frame - RTE_ETHER_HDR_LEN;
  if (rte_eth_dev_get_mtu(port, &present) == 0 && wanted <= present) return;
  throw UsageError{"--mtu " + std::to_string(wanted) + " is more than the " +
                   std::to_string(present) + " of " + interface +
                   ", which is the kernel's too: lower it, or run 'ip link set " + interface +
                   " mtu " + std::to_string(wanted) + "'"};
}

}  // namespace

bool drives(std::uint16_t port) noexcept {
  rte_eth_dev_info info{};
  // mlx5_pci, or mlx5_auxiliary for a sub-function.
  return rte_eth_dev_info_get(port, &info) == 0 && info.driver_name != nullptr &&
         std::string_view{info.driver_name}.starts_with("mlx5_");
}

unsigned isolate(std::uint16_t port, const PortNeeds& needs) {
  rte_eth_dev_info info{};
  std::array<char, IF_NAMESIZE> interface {};
  if (rte_eth_dev_info_get(port, &info) != 0 ||
      if_indextoname(info.if_index, interface.data()) == nullptr) {
    throw Error{"port " + port_name(port) +
                " has no kernel interface here: run in the network namespace that has it"};
  }
  check_address_is_free(needs.address);
  check_mtu(port, interface.data(), needs);
  if (rte_flow_error error{}; rte_flow_isolate(port, 1, &error) != 0) {
    throw Error{"port " + port_name(port) + " cannot leave the kernel its traffic (" +
                (error.message != nullptr ? error.message : rte_strerror(rte_errno)) +
                "): " + advice()};
  }
  return info.if_index;
}

std::string advice() {
  std::string missing;
  const auto need = [&](bool has, const char* right) {
    if (!has) missing += (missing.empty() ? "" : ", ") + std::string{right};
  };
  need(has_right(CAP_NET_RAW), "CAP_NET_RAW");
  need(may_pin_memory(), "CAP_IPC_LOCK (or ulimit -l unlimited)");
  // Starting a virtual function sets its interface's flags.
  need(has_right(CAP_NET_ADMIN), "CAP_NET_ADMIN (on a virtual function)");
  if (!missing.empty()) return "run as root, or grant what mlx5 needs and this lacks: " + missing;
  return "check that ibv_devinfo lists the card and that dv_flow_en is not 2, or add --log-level "
         "debug to see more";
}

}  // namespace pollux::pmd::mlx5
