#include "pmd-glue/bond.hpp"

#include <rte_eth_bond.h>
#include <rte_ethdev.h>
#include <rte_version.h>

#include <algorithm>
#include <string_view>

#include "pmd-glue/eal_log.hpp"

namespace pollux::pmd {
namespace {

constexpr std::string_view kMemberKey =
    RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0) ? "member" : "slave";
/// Each member has a receive and a transmit queue of the bond's size.
constexpr std::size_t kHeldByMember = 2048;

std::uint16_t ready_member(const Devargs& bond, const std::string& name) {
  std::uint16_t id = 0;
  rte_eth_dev_info info{};
  if (rte_eth_dev_get_port_by_name(name.c_str(), &id) != 0 ||
      rte_eth_dev_info_get(id, &info) != 0) {
    bond.refuse("there is no port '" + name +
                "': name a --vdev, or a NIC by its whole address, as in 0000:01:00.0");
  }
  const std::string_view driver = info.driver_name;
  for (const std::string_view blind : {"net_af_packet", "net_af_xdp", "net_memif", "net_ring"}) {
    if (driver == blind) {
      bond.refuse(name + " cannot tell a bond that its link is lost: bond NICs, taps or vhost");
    }
  }
  if (driver.contains("mlx")) {
    bond.refuse(name + " would take the kernel's traffic too: bond such NICs in the kernel");
  }
  // A tap claims link events and raises none. A bond polls only the members that claim none.
  if (driver == "net_tap") *const_cast<std::uint32_t*>(info.dev_flags) &= ~RTE_ETH_DEV_INTR_LSC;
  return id;
}

}  // namespace

Quirks prepare_bond(Devargs& devargs) {
  devargs.allow_only({"mode", "member", "slave", "primary", "mac", "socket_id",
                      "lsc_poll_period_ms", "up_delay", "down_delay"});
  // The others reorder a flow's frames, or need bursts at times when an idle engine sleeps.
  if (devargs.find("mode").value_or("1") != "1") {
    devargs.refuse("Pollux uses only active-backup: give mode=1");
  }
  devargs.set("mode", "1");
  devargs.rename("member", kMemberKey);
  devargs.rename("slave", kMemberKey);
  (void)devargs.mac();
  const std::vector<std::string> members = bond_members(devargs);
  if (members.empty()) devargs.refuse("it has no ports: add member=NAME for each");
  for (const std::string& name : members) {
    if (std::ranges::count(members, name) > 1) devargs.refuse(name + " is named twice: drop one");
  }
  if (const auto primary = devargs.find("primary");
      primary && !std::ranges::contains(members, *primary)) {
    devargs.refuse("primary is '" + *primary + "': name one of its members");
  }
  // Mapping memory for a bond does not map it for the NICs in it, so lent bytes are copied.
  return {.software = true,
          .plain_frames_only = true,
          .way_out = rte_eth_bond_primary_get,
          .packets_held = members.size() * kHeldByMember};
}

std::vector<std::string> bond_members(const Devargs& devargs) {
  return devargs.find_all(kMemberKey);
}

BondMembers::BondMembers(const Devargs& devargs, std::size_t max_frame) {
  for (const std::string& name : bond_members(devargs)) ids_.push_back(ready_member(devargs, name));
  (void)take_logged_errors();
  // It takes its members in when first configured. Until then it knows nothing of their limits.
  rte_eth_conf conf{};
  conf.rxmode.mtu = static_cast<std::uint32_t>(
      std::max<std::size_t>(RTE_ETHER_MTU, max_frame - RTE_ETHER_HDR_LEN));
  std::uint16_t bond = 0;
  if (rte_eth_dev_get_port_by_name(devargs.device().c_str(), &bond) != 0 ||
      rte_eth_dev_configure(bond, 1, 1, &conf) != 0) {
    devargs.fail("it cannot take its members in (" + take_logged_errors() +
                 "): check their arguments, and --mtu");
  }
  // Only now, for it finds them among the ports that nobody owns.
  rte_eth_dev_owner owner{.name = "pollux-bond"};
  (void)rte_eth_dev_owner_new(&owner.id);
  for (const std::uint16_t id : ids_) (void)rte_eth_dev_owner_set(id, &owner);
}

BondMembers::~BondMembers() {
  for (const std::uint16_t id : ids_) rte_eth_dev_close(id);
}

}  // namespace pollux::pmd
