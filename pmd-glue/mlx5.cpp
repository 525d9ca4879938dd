#include "pmd-glue/mlx5.hpp"

#include <linux/capability.h>
#include <net/if.h>
#include <rte_ethdev.h>
#include <rte_flow.h>

#include <array>
#include <string_view>

#include <pollux/error.hpp>

#include "pmd-glue/host/machine.hpp"
#include "pmd-glue/host/obstacles.hpp"
#include "pmd-glue/port.hpp"

namespace pollux::pmd::mlx5 {

bool drives(std::uint16_t port) noexcept {
  rte_eth_dev_info info{};
  // mlx5_pci, or mlx5_auxiliary for a sub-function.
  return rte_eth_dev_info_get(port, &info) == 0 && info.driver_name != nullptr &&
         std::string_view{info.driver_name}.starts_with("mlx5_");
}

unsigned isolate(std::uint16_t port, const PortNeeds& needs) {
  rte_eth_dev_info info{};
  std::array<char, IF_NAMESIZE> interface{};
  if (rte_eth_dev_info_get(port, &info) != 0 ||
      if_indextoname(info.if_index, interface.data()) == nullptr) {
    throw Error{"port " + port_name(port) +
                " has no kernel interface here: run in the network namespace that has it"};
  }
  // The rules would take that address's UDP from the kernel, and with it DNS and NTP.
  if (const auto why = host::why_address_is_taken(host::Machine::here(), needs.address))
    throw UsageError{*why};
  // The driver would write a larger MTU to the kernel's interface, and leave it there.
  std::uint16_t mtu = 0;
  static_cast<void>(rte_eth_dev_get_mtu(port, &mtu));
  if (const auto why = host::why_mtu_is_too_large({.name = interface.data(), .mtu = mtu},
                                                  needs.max_frame - RTE_ETHER_HDR_LEN))
    throw UsageError{*why};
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
