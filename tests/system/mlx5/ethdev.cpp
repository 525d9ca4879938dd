// DPDK's packages leave out the headers that a driver needs. So this program defines the calls that
// reach one, which thereby replace DPDK's own. A net_null device gives each port its number.

#include <net/if.h>
#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_flow.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/steering.hpp"
#include "card.hpp"

using pollux::test::Card;

namespace {

/// What `rte_eth_fp_ops` points to.
struct FastPath {
  std::array<void*, pollux::kMaxEngines> queues{};
  std::array<void*, pollux::kMaxEngines> no_callbacks{};
};
std::array<FastPath, RTE_MAX_ETHPORTS> fast_paths;

Card& card_of(rte_device* device) { return *reinterpret_cast<Card*>(device); }

int refuse(rte_flow_error* error, int code, const char* message) {
  return rte_flow_error_set(error, code, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, nullptr, message);
}

void open_fast_path(Card& card) {
  FastPath& path = fast_paths.at(card.port);
  for (std::size_t i = 0; i < card.queues.size(); ++i) path.queues.at(i) = &card.queues[i];
  struct rte_eth_fp_ops& ops = rte_eth_fp_ops[card.port];
  ops.rxq = ops.txq = {path.queues.data(), path.no_callbacks.data()};
  ops.rx_pkt_burst = [](void* argument, rte_mbuf** mbufs, std::uint16_t count) {
    Card::Queue& queue = *static_cast<Card::Queue*>(argument);
    return queue.card->receive(queue, {mbufs, count});
  };
  ops.tx_pkt_prepare = [](void*, rte_mbuf**, std::uint16_t count) { return count; };
  ops.tx_pkt_burst = [](void* argument, rte_mbuf** mbufs, std::uint16_t count) {
    Card::Queue& queue = *static_cast<Card::Queue*>(argument);
    queue.card->transmit(queue, {mbufs, count});
    return count;
  };
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-named-parameter)
extern "C" {

int rte_eth_dev_info_get(std::uint16_t port, rte_eth_dev_info* info) {
  static const std::uint32_t flags = RTE_ETH_DEV_INTR_LSC;
  Card& card = Card::at(port);
  *info = {};
  info->device = reinterpret_cast<rte_device*>(&card);
  info->driver_name = "mlx5_pci";
  info->if_index = if_nametoindex(card.interface.c_str());
  info->dev_flags = &flags;
  info->max_mtu = 9978;
  info->speed_capa = RTE_ETH_LINK_SPEED_10G | RTE_ETH_LINK_SPEED_25G | RTE_ETH_LINK_SPEED_100G;
  info->max_rx_queues = info->max_tx_queues = 1024;
  info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_SCATTER |
                          RTE_ETH_RX_OFFLOAD_VLAN_FILTER | RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
  info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |
                          RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
  info->rx_desc_lim = info->tx_desc_lim = {.nb_max = 32768,
                                           .nb_align = 1,
                                           .nb_seg_max = card.max_segments,
                                           .nb_mtu_seg_max = card.max_segments};
  return 0;
}

int rte_eth_dev_get_mtu(std::uint16_t port, std::uint16_t* mtu) {
  *mtu = Card::at(port).kernel_mtu();
  return 0;
}

int rte_eth_macaddr_get(std::uint16_t port, rte_ether_addr* mac) {
  std::ranges::copy(Card::at(port).mac, mac->addr_bytes);
  return 0;
}

int rte_eth_dev_configure(std::uint16_t port, std::uint16_t receive_queues, std::uint16_t,
                          const rte_eth_conf* conf) {
  const auto guard = Card::lock();
  Card& card = Card::at(port);
  if (card.started) return -EBUSY;
  if ((conf->txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE) != 0) {
    card.abuses.emplace_back("fast free");
  }
  card.conf = *conf;
  card.set_kernel_mtu(
      static_cast<std::uint16_t>(conf->rxmode.mtu == 0 ? RTE_ETHER_MTU : conf->rxmode.mtu));
  card.queues.clear();
  while (card.queues.size() < receive_queues) {
    card.queues.push_back({.card = &card, .interrupt = pollux::Descriptor{eventfd(0, 0)}});
  }
  return 0;
}

int rte_eth_dev_conf_get(std::uint16_t port, rte_eth_conf* conf) {
  *conf = Card::at(port).conf;
  return 0;
}

int rte_eth_rx_queue_setup(std::uint16_t port, std::uint16_t queue, std::uint16_t, unsigned,
                           const rte_eth_rxconf*, rte_mempool* pool) {
  Card& card = Card::at(port);
  const int needed =
      card.kernel_mtu() + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN + RTE_PKTMBUF_HEADROOM;
  if (std::cmp_greater(needed, rte_pktmbuf_data_room_size(pool))) return -ENOSPC;
  card.queues.at(queue).pool = pool;
  return 0;
}

int rte_eth_tx_queue_setup(std::uint16_t, std::uint16_t, std::uint16_t, unsigned,
                           const rte_eth_txconf*) {
  return 0;
}

int rte_eth_dev_start(std::uint16_t port) {
  // A raw queue pair needs the same right as this.
  if (!pollux::Descriptor{socket(AF_PACKET, SOCK_RAW, 0)}) return -EPERM;
  const auto guard = Card::lock();
  Card& card = Card::at(port);
  card.started = true;
  open_fast_path(card);
  return 0;
}

int rte_eth_dev_stop(std::uint16_t port) {
  const auto guard = Card::lock();
  Card& card = Card::at(port);
  card.started = false;
  card.rules.clear();
  card.queues.clear();
  return 0;
}

int rte_eth_dev_vlan_filter(std::uint16_t port, std::uint16_t vlan, int) {
  Card& card = Card::at(port);
  if (!card.filters_vlans) return -EIO;
  card.vlan = vlan;
  return 0;
}

int rte_eth_promiscuous_enable(std::uint16_t port) {
  Card::at(port).promiscuous = true;
  return 0;
}

int rte_eth_link_get_nowait(std::uint16_t port, rte_eth_link* link) {
  const auto guard = Card::lock();
  const bool up = Card::at(port).up;
  *link = {};
  link->link_speed = up ? RTE_ETH_SPEED_NUM_25G : RTE_ETH_SPEED_NUM_NONE;
  link->link_status = up;
  return 0;
}

int rte_eth_dev_callback_register(std::uint16_t port, rte_eth_event_type,
                                  rte_eth_dev_cb_fn callback, void* argument) {
  const auto guard = Card::lock();
  Card::at(port).on_link = callback;
  Card::at(port).on_link_argument = argument;
  return 0;
}

int rte_eth_dev_callback_unregister(std::uint16_t port, rte_eth_event_type event, rte_eth_dev_cb_fn,
                                    void*) {
  return rte_eth_dev_callback_register(port, event, nullptr, nullptr);
}

int rte_eth_dev_rx_intr_ctl_q_get_fd(std::uint16_t port, std::uint16_t queue) {
  const Card& card = Card::at(port);
  return card.conf.intr_conf.rxq != 0 ? card.queues.at(queue).interrupt.get() : -1;
}

int rte_eth_dev_rx_intr_enable(std::uint16_t port, std::uint16_t queue) {
  const auto guard = Card::lock();
  Card::at(port).queues.at(queue).armed = true;
  return 0;
}

int rte_eth_dev_rx_intr_disable(std::uint16_t, std::uint16_t) { return 0; }

int rte_flow_isolate(std::uint16_t port, int set, rte_flow_error* error) {
  const auto guard = Card::lock();
  Card& card = Card::at(port);
  if (card.started) return refuse(error, EBUSY, "the port has started");
  card.isolated = set != 0;
  return 0;
}

int rte_flow_validate(std::uint16_t port, const rte_flow_attr* attributes,
                      const rte_flow_item* pattern, const rte_flow_action* actions,
                      rte_flow_error* error) {
  const auto guard = Card::lock();
  if (Card::at(port).translate(*attributes, pattern, actions)) return 0;
  return refuse(error, ENOTSUP, "no such rule");
}

rte_flow* rte_flow_create(std::uint16_t port, const rte_flow_attr* attributes,
                          const rte_flow_item* pattern, const rte_flow_action* actions,
                          rte_flow_error* error) {
  const auto guard = Card::lock();
  Card& card = Card::at(port);
  const std::optional<Card::Rule> rule = card.translate(*attributes, pattern, actions);
  if (rule && card.started) return reinterpret_cast<rte_flow*>(&card.rules.emplace_back(*rule));
  refuse(error, ENODEV, "no such rule, or the port has not started");
  return nullptr;
}

int rte_flow_destroy(std::uint16_t port, rte_flow* flow, rte_flow_error*) {
  const auto guard = Card::lock();
  Card::at(port).rules.remove_if(
      [flow](const Card::Rule& rule) { return static_cast<const void*>(&rule) == flow; });
  return 0;
}

int rte_dev_dma_map(rte_device* device, void* address, std::uint64_t, std::size_t length) {
  if (rte_mem_virt2memseg_list(address) == nullptr) return -1;
  const auto guard = Card::lock();
  card_of(device).keys.emplace_back(static_cast<std::byte*>(address), length);
  return 0;
}

int rte_dev_dma_unmap(rte_device* device, void* address, std::uint64_t, std::size_t) {
  card_of(device).unmap(address);
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-named-parameter)
