#include "pmd-glue/mlx5.hpp"

#include <linux/capability.h>
#include <net/if.h>
#include <rte_ethdev.h>
#include <rte_flow.h>

#include <array>
#include <string_view>

#include <pollux/error.hpp>

#include "base/shell_word.hpp"
#include "pmd-glue/host/machine.hpp"
#include "pmd-glue/port.hpp"

namespace pollux::pmd::mlx5 {
namespace {

/// The rules would take that address's UDP from the kernel, and with it DNS and NTP.
void check_address_is_free(Ipv4 address) {
  const host::Machine machine = host::Machine::here();
  if (const host::Interface* const owner = machine.owner_of(address)) {
    throw UsageError{"--address " + to_string(address) + " is the kernel's, on " +
                     shell_word(owner->name) + ": give Pollux an unused address of the subnet"};
  }
}

/// The driver would write a larger one to the kernel's interface, and leave it there.
void check_mtu(std::uint16_t port, const std::string& interface, const PortNeeds& needs) {
  std::uint16_t present = 0;
  const std::size_t wanted = needs.max_frame - RTE_ETHER_HDR_LEN;
  if (rte_eth_dev_get_mtu(port, &present) == 0 && wanted <= present) return;
  throw UsageError{"--mtu " + std::to_string(wanted) + " is more than the " +
                   std::to_string(present) + " of " + interface +
                   ", which is the kernel's too: lower it, or run: ip link set dev " + interface +
                   " mtu " + std::to_string(wanted)};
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
  check_mtu(port, shell_word(interface.data()), needs);
  if (rte_flow_error error{}; rte_flow_isolate(port, 1, &error) != 0) {
    throw Error{"port " + port_name(port) + " cannot leave the kernel its traffic (" +
                (error.message != nullptr ? error.message : rte_strerror(rte_errno)) +
                "): " + advice()};
  }
  return info.if_index;
}

std::string advice() {
  const host::Machine machine{.root = "/"};
  std::string missing;
  const auto need = [&](bool has, const char* right) {
    if (!has) missing += (missing.empty() ? "" : ", ") + std::string{right};
  };
  need(machine.has_capability(CAP_NET_RAW), "CAP_NET_RAW");
  need(!machine.lockable_bytes(), "CAP_IPC_LOCK (or ulimit -l unlimited)");
  // Starting a virtual function sets its interface's flags.
  need(machine.has_capability(CAP_NET_ADMIN), "CAP_NET_ADMIN (on a virtual function)");
  if (!missing.empty()) return "run as root, or grant what mlx5 needs and this lacks: " + missing;
  return "check that ibv_devinfo lists the card and that dv_flow_en is not 2, or add --log-level "
         "debug to see more";
}

}  // namespace pollux::pmd::mlx5
