#include "raw_port.hpp"

#include <rte_devargs.h>

#include <algorithm>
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
constexpr std::uint16_t kDescriptors = 1024;
constexpr auto kConnectTimeout = 10s;
constexpr auto kConnectAttempt = 100ms;

bool is_memif_client(std::uint16_t port) {
  rte_eth_dev_info info{};
  if (rte_eth_dev_info_get(port, &info) != 0) return false;
  const rte_devargs* const given = rte_dev_devargs(info.device);
  const std::string_view arguments = given != nullptr && given->args != nullptr ? given->args : "";
  return std::string_view{info.driver_name} == "net_memif" &&
         arguments.find("role=server") == std::string_view::npos;
}

}  // namespace

RawPort::RawPort(std::size_t frame_bytes) {
  if (rte_eth_dev_is_valid_port(id_) == 0) {
    throw std::runtime_error{"there is no port: add one, such as --vdev=net_memif0,role=server"};
  }
  const auto room = static_cast<std::uint16_t>(
      RTE_PKTMBUF_HEADROOM +
      std::max<std::size_t>(RTE_MBUF_DEFAULT_DATAROOM, RTE_ALIGN_CEIL(frame_bytes, 1024)));
  rte_eth_dev_info info{};
  const bool is_xdp =
      rte_eth_dev_info_get(id_, &info) == 0 && std::string_view{info.driver_name} == "net_af_xdp";
  takes_chains_ = (info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS) != 0;
  pool_ = is_xdp ? pmd::create_paged_pool("floor", kXdpPoolMbufs, kPoolCache, SOCKET_ID_ANY)
                 : rte_pktmbuf_pool_create("floor", kPoolMbufs, kPoolCache, 0, room, SOCKET_ID_ANY);
  if (pool_ == nullptr) throw std::runtime_error{"no memory for the pool: raise the EAL's -m"};

  const rte_eth_conf defaults{};
  const unsigned socket = rte_socket_id();
  if (rte_eth_dev_configure(id_, 1, 1, &defaults) != 0 ||
      rte_eth_rx_queue_setup(id_, 0, kDescriptors, socket, nullptr, pool_) != 0 ||
      rte_eth_tx_queue_setup(id_, 0, kDescriptors, socket, nullptr) != 0) {
    throw std::runtime_error{"the port refuses one plain queue each way: check its arguments"};
  }
  connect();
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
