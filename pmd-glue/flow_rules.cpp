#include "pmd-glue/flow_rules.hpp"

#include <netinet/in.h>
#include <rte_errno.h>
#include <rte_flow.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "base/steering.hpp"

namespace pollux::pmd {
namespace {

constexpr std::uint16_t kVlanIdMask = 0x0fff;

template <class Item>
struct Masked {
  [[nodiscard]] rte_flow_item as(rte_flow_item_type type) const noexcept {
    return {.type = type, .spec = &value, .mask = &mask};
  }

  Item value{};
  Item mask{};
};

}  // namespace

bool FlowRules::steer(std::size_t queues) {
  const std::size_t engines = needs_.queues;
  // After this many ports the owners repeat.
  const auto period =
      static_cast<std::uint16_t>(std::has_single_bit(engines) ? engines : kMaxEngines);
  const auto mask = static_cast<std::uint16_t>(period - 1);
  std::vector<rte_flow*> added;
  for (std::uint16_t port = 0; port < period; ++port) {
    const auto queue = static_cast<std::uint16_t>(engine_for(port, engines) % queues);
    if (queue == 0 && !isolated_) continue;
    rte_flow* const rule = add({.protocol = IPPROTO_UDP, .port = port, .port_mask = mask}, queue);
    if (rule == nullptr) {
      rte_flow_error error{};
      for (rte_flow* const earlier : added) (void)rte_flow_destroy(port_, earlier, &error);
      return false;
    }
    added.push_back(rule);
  }
  return true;
}

bool FlowRules::claim(bool steered) {
  return (steered || add({.protocol = IPPROTO_UDP}, 0) != nullptr) &&
         add({.protocol = IPPROTO_ICMP}, 0) != nullptr &&
         add({.ether_type = kRawEtherType}, 0) != nullptr;
}

rte_flow* FlowRules::add(const Match& match, std::uint16_t queue) {
  const bool tagged = needs_.vlan != 0;
  std::vector<rte_flow_item> pattern;

  Masked<rte_flow_item_eth> ethernet;
  std::ranges::copy(mac_, ethernet.value.hdr.dst_addr.addr_bytes);
  std::ranges::fill(ethernet.mask.hdr.dst_addr.addr_bytes, std::uint8_t{UINT8_MAX});
  // Without a type, mlx5 would match the frames of every VLAN too.
  ethernet.value.hdr.ether_type =
      rte_cpu_to_be_16(tagged ? std::uint16_t{RTE_ETHER_TYPE_VLAN} : match.ether_type);
  ethernet.mask.hdr.ether_type = UINT16_MAX;
  // A port that is all ours need not look at Ethernet's fields, and many NICs cannot.
  pattern.push_back(isolated_ ? ethernet.as(RTE_FLOW_ITEM_TYPE_ETH)
                              : rte_flow_item{.type = RTE_FLOW_ITEM_TYPE_ETH});

  Masked<rte_flow_item_vlan> vlan;
  vlan.value.hdr = {rte_cpu_to_be_16(needs_.vlan), rte_cpu_to_be_16(match.ether_type)};
  vlan.mask.hdr = {rte_cpu_to_be_16(kVlanIdMask), UINT16_MAX};
  if (tagged) pattern.push_back(vlan.as(RTE_FLOW_ITEM_TYPE_VLAN));

  Masked<rte_flow_item_ipv4> ip;
  ip.value.hdr.dst_addr = rte_cpu_to_be_32(std::to_underlying(needs_.address));
  ip.mask.hdr.dst_addr = UINT32_MAX;
  if (match.port_mask == 0) {  // Otherwise the next item says it.
    ip.value.hdr.next_proto_id = match.protocol;
    ip.mask.hdr.next_proto_id = UINT8_MAX;
  }
  if (match.ether_type == RTE_ETHER_TYPE_IPV4) pattern.push_back(ip.as(RTE_FLOW_ITEM_TYPE_IPV4));

  Masked<rte_flow_item_udp> udp;
  udp.value.hdr.dst_port = rte_cpu_to_be_16(match.port);
  udp.mask.hdr.dst_port = rte_cpu_to_be_16(match.port_mask);
  if (match.port_mask != 0) pattern.push_back(udp.as(RTE_FLOW_ITEM_TYPE_UDP));
  pattern.push_back({.type = RTE_FLOW_ITEM_TYPE_END});

  const rte_flow_action_queue target{.index = queue};
  const std::array<rte_flow_action, 2> actions{
      {{.type = RTE_FLOW_ACTION_TYPE_QUEUE, .conf = &target}, {.type = RTE_FLOW_ACTION_TYPE_END}}};
  // Group 0, for mlx5's others need CAP_SYS_RAWIO. No two rules overlap, so none needs a priority.
  rte_flow_attr attributes{};
  attributes.ingress = 1;

  rte_flow_error error{};
  if (rte_flow_validate(port_, &attributes, pattern.data(), actions.data(), &error) == 0) {
    rte_flow* const rule =
        rte_flow_create(port_, &attributes, pattern.data(), actions.data(), &error);
    if (rule != nullptr) return rule;
  }
  refusal_ = error.message != nullptr ? error.message : rte_strerror(rte_errno);
  return nullptr;
}

}  // namespace pollux::pmd
