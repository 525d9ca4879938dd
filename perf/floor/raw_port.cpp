#include "raw_port.hpp"

#include <rte_devargs.h>
#include <rte_flow.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <stdexcept>
#include <string_view>
#include <thread>

#include "perf/timing/ticks.hpp"

#include "pmd-glue/interrupt_thread.hpp"
#include "pmd-glue/paged_pool.hpp"

namespace pollux::perf {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kPoolMbufs = 4095;
/// af_xdp keeps 2,048 for itself.
constexpr unsigned kXdpPoolMbufs = 8191;
constexpr unsigned kPoolCache = 256;
constexpr std::size_t kFramingBytes = RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN + RTE_ETHER_CRC_LEN;
constexpr std::uint16_t kDescriptors = 1024;
constexpr auto kConnectTimeout = 10s;
constexpr auto kConnectAttempt = 100ms;

bool is_memif_client(std::uint16_t port) {
  rte_eth_dev_info info{};
  if (rte_eth_dev_info_get(port, &info) != 0) return false;
  const rte_devargs* const given = rte_dev_devargs(info.device);
  const std::string_view arguments = given != nullptr && given->args != nullptr ? given->args : "";
  return std::string_view{info.driver_name} == "net_memif" && !arguments.contains("role=server");
}

}  // namespace

RawPort::RawPort(std::size_t frame_bytes) {
  rte_eth_dev_info info{};
  std::uint16_t mtu = 0;
  if (rte_eth_dev_is_valid_port(id_) == 0 || rte_eth_dev_info_get(id_, &info) != 0 ||
      rte_eth_dev_get_mtu(id_, &mtu) != 0) {
    throw std::runtime_error{"there is no port: add one, such as --vdev=net_memif0,role=server"};
  }
  const std::string_view driver = info.driver_name;
  rte_eth_conf conf{};
  conf.txmode.offloads = info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
  // mlx5 writes this to the kernel's interface.
  conf.rxmode.mtu = mtu;
  takes_chains_ = conf.txmode.offloads != 0;

  // A NIC wants room for the largest frame that its MTU admits.
  frame_bytes = std::max<std::size_t>(frame_bytes, mtu + kFramingBytes);
  const auto room = static_cast<std::uint16_t>(
      RTE_PKTMBUF_HEADROOM +
      std::max<std::size_t>(RTE_MBUF_DEFAULT_DATAROOM, RTE_ALIGN_CEIL(frame_bytes, 1024)));
  pool_ = driver == "net_af_xdp"
              ? pmd::create_paged_pool("floor", kXdpPoolMbufs, kPoolCache, SOCKET_ID_ANY)
              : rte_pktmbuf_pool_create("floor", kPoolMbufs, kPoolCache, 0, room, SOCKET_ID_ANY);
  if (pool_ == nullptr) throw std::runtime_error{"no memory for the pool: raise the EAL's -m"};

  rte_flow_error error{};
  // mlx5 would otherwise take the kernel's traffic.
  const bool isolated = driver.contains("mlx") && rte_flow_isolate(id_, 1, &error) == 0;
  const unsigned socket = rte_socket_id();
  if (rte_eth_dev_configure(id_, 1, 1, &conf) != 0 || rte_eth_macaddr_get(id_, &own_) != 0 ||
      rte_eth_rx_queue_setup(id_, 0, kDescriptors, socket, nullptr, pool_) != 0 ||
      rte_eth_tx_queue_setup(id_, 0, kDescriptors, socket, nullptr) != 0) {
    throw std::runtime_error{"the port refuses one plain queue each way: check its arguments"};
  }
  connect();
  if (isolated) {
    for (const Kind kind : {Kind::ping, Kind::data}) claim(kind);
  }
}

void RawPort::claim(Kind kind) const {
  rte_flow_item_eth wanted{};
  rte_flow_item_eth mask{};
  wanted.hdr.ether_type = static_cast<std::uint16_t>(kind);
  mask.hdr.ether_type = UINT16_MAX;
  const rte_flow_action_queue queue{};
  const std::array<rte_flow_item, 2> pattern{
      {{.type = RTE_FLOW_ITEM_TYPE_ETH, .spec = &wanted, .mask = &mask},
       {.type = RTE_FLOW_ITEM_TYPE_END}}};
  const std::array<rte_flow_action, 2> actions{
      {{.type = RTE_FLOW_ACTION_TYPE_QUEUE, .conf = &queue}, {.type = RTE_FLOW_ACTION_TYPE_END}}};
  const rte_flow_attr incoming{.ingress = 1};
  rte_flow_error error{};
  if (rte_flow_create(id_, &incoming, pattern.data(), actions.data(), &error) == nullptr) {
    throw std::runtime_error{"the port refuses a rule for the floor's frames: run it as root"};
  }
}

RawPort::~RawPort() {
  // If the peer closes at the same moment, that thread frees memif's memory too.
  pmd::park_interrupt_thread();
  rte_eth_dev_stop(id_);
  rte_eth_dev_close(id_);
}

bool RawPort::link_up() const noexcept {
  rte_eth_link link{};
  return rte_eth_link_get_nowait(id_, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
}

bool RawPort::needs_addresses() const noexcept {
  rte_eth_dev_info info{};
  return rte_eth_dev_info_get(id_, &info) != 0 || std::string_view{info.driver_name} != "net_memif";
}

bool RawPort::shares_lines_with_the_kernel() const noexcept {
  rte_eth_dev_info info{};
  return rte_eth_dev_info_get(id_, &info) == 0 &&
         std::string_view{info.driver_name}.starts_with("net_af_");
}

void RawPort::fail_empty() { throw std::runtime_error{"the port holds every mbuf of the pool"}; }

void RawPort::connect() const {
  // A memif client dials once, in start, and is left hanging by a server that has not started yet.
  const bool redials = is_memif_client(id_);
  for (const Stopwatch watch; watch.elapsed() < kConnectTimeout;) {
    const bool started = rte_eth_dev_start(id_) == 0;
    const Seconds patience = started && !redials ? Seconds{kConnectTimeout} : kConnectAttempt;
    for (const Stopwatch attempt; attempt.elapsed() < patience; std::this_thread::sleep_for(1ms)) {
      if (started && link_up()) return;
    }
    if (started) rte_eth_dev_stop(id_);
  }
  throw std::runtime_error{"the link stays down: start the other end first"};
}

}  // namespace pollux::perf
