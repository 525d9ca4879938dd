#include "pmd-glue/port.hpp"

#include <rte_ethdev.h>

#include <algorithm>
#include <array>
#include <bit>

#include <pollux/error.hpp>

#include "base/steering.hpp"
#include "pmd-glue/dma_mapping.hpp"
#include "pmd-glue/eal_log.hpp"
#include "pmd-glue/threads.hpp"

namespace pollux::pmd {
namespace {

constexpr std::size_t kMaxDescriptors = 1024;

/// 0 while the link is down or does not say.
std::uint64_t bits_per_second(std::uint16_t id) noexcept {
  rte_eth_link link{};
  if (rte_eth_link_get(id, &link) != 0 || link.link_speed == RTE_ETH_SPEED_NUM_UNKNOWN) return 0;
  return std::uint64_t{link.link_speed} * 1'000'000;
}

}  // namespace

std::string port_name(std::uint16_t id) {
  std::array<char, RTE_ETH_NAME_MAX_LEN> name{};
  rte_eth_dev_get_name_by_port(id, name.data());
  return name.data();
}

Port::Port(std::uint16_t id, const Quirks& quirks, Pool& pool, const Needs& needs)
    : id_{id},
      engines_{needs.queues},
      pool_{pool},
      traits_{.trusted = quirks.trusted, .needs_mapping = !quirks.software},
      name_{port_name(id)} {
  rte_eth_dev_info info{};
  check(rte_eth_dev_info_get(id_, &info), "describe itself");
  const std::size_t queues =
      std::min({needs.queues, quirks.queues.value_or(quirks.software ? 1 : kMaxEngines),
                std::size_t{info.max_rx_queues}, std::size_t{info.max_tx_queues}});
  do {
    queues_.emplace_back(*this, static_cast<std::uint16_t>(queues_.size()));
  } while (queues_.size() < queues);
  quirks.relayed ? configure(quirks, needs.max_frame, false) : start(quirks, needs.max_frame);
  rte_ether_addr mac{};
  check(rte_eth_macaddr_get(id_, &mac), "tell its address");
  std::ranges::copy(mac.addr_bytes, traits_.mac.begin());
  if (quirks.relayed) return;
  if (!quirks.software) traits_.bits_per_second = bits_per_second(id_);
  resume();
}

Port::Port(Pool& pool, const Needs& needs)
    : open_path_{Path::discard},
      engines_{needs.queues},
      pool_{pool},
      traits_{.mac = {2, 0, 0, 0, 0, 1}, .trusted = true} {
  queues_.emplace_back(*this, 0);
  resume();
}

Port::~Port() {
  if (id_ == kNoDevice) return;
  (void)rte_eth_dev_stop(id_);
  rte_eth_dev_close(id_);
}

void Port::start(const Quirks& quirks, std::size_t max_frame) {
  const auto start_with = [&](bool interrupts) {
    configure(quirks, max_frame, interrupts);
    check(rte_eth_dev_start(id_), "start");
  };
  // No capability says whether a driver has interrupts: it refuses at either step, or ignores us.
  try {
    start_with(true);
    for (QueuePair& queue : queues_) queue.interrupt_ = ReceiveInterrupt{id_, queue.index_};
    (void)take_logged_errors();
  } catch (const Error&) {
    start_with(false);
  }
}

void Port::configure(const Quirks& quirks, std::size_t max_frame, bool interrupts) {
  rte_eth_dev_info info{};
  check(rte_eth_dev_info_get(id_, &info), "describe itself");
  rte_eth_conf conf{};
  conf.intr_conf.rxq = interrupts;
  if (!quirks.plain_frames_only) {
    conf.txmode.offloads = info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
  }
  if (conf.txmode.offloads == 0) open_path_ = Path::plain_frames;
  // Some drivers write the MTU to the kernel's interface, so it stays what it was.
  std::uint16_t mtu = 0;
  check(rte_eth_dev_get_mtu(id_, &mtu), "tell its MTU");
  // A NIC must be told of larger frames. Software ports pass them, but refuse to be told.
  conf.rxmode.mtu =
      quirks.software
          ? mtu
          : std::max<std::uint32_t>(mtu, static_cast<std::uint32_t>(max_frame - RTE_ETHER_HDR_LEN));
  const auto queues = static_cast<std::uint16_t>(queues_.size());
  check(rte_eth_dev_configure(id_, queues, queues, &conf), "be configured");

  auto rx_size = static_cast<std::uint16_t>(
      std::min(kMaxDescriptors, std::bit_floor(pool_.capacity() / 4 / queues)));
  std::uint16_t tx_size = rx_size;
  check(rte_eth_dev_adjust_nb_rx_tx_desc(id_, &rx_size, &tx_size), "size its queues");
  const auto socket = static_cast<unsigned>(rte_eth_dev_socket_id(id_));
  for (std::uint16_t i = 0; i < queues; ++i) {
    check(rte_eth_rx_queue_setup(id_, i, rx_size, socket, nullptr, pool_.mempool()),
          "set up its receive queue");
    check(rte_eth_tx_queue_setup(id_, i, tx_size, socket, nullptr), "set up its transmit queue");
  }
  packets_held_ = queues * quirks.packets_held.value_or(std::size_t{rx_size} + tx_size);
}

void Port::check(int result, const char* step) const {
  if (result == 0) return;
  const std::string logged = take_logged_errors();
  throw Error{"port " + name_ + " cannot " + step + " (" +
              (logged.empty() ? rte_strerror(-result) : logged) +
              "): check its device arguments, or add --log-level debug to see more"};
}

std::shared_ptr<void> Port::map(std::span<std::byte> memory) {
  return DmaMapping::make(id_, memory);
}

std::size_t Port::spare_packets() const noexcept {
  const std::size_t caches = kMaxCaches + engines_ - 1;
  const std::size_t kept = packets_held_ + caches * Pool::cached_per_thread(pool_.capacity());
  return pool_.capacity() - std::min(kept, pool_.capacity());
}

void Port::set_path(Path path) noexcept {
  for (QueuePair& queue : queues_) queue.path_.store(path, std::memory_order_release);
}

bool Port::restart() const noexcept {
  return rte_eth_dev_stop(id_) == 0 && rte_eth_dev_start(id_) == 0;
}

bool Port::link_is_up() const noexcept {
  rte_eth_link link{};
  return rte_eth_link_get_nowait(id_, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
}

}  // namespace pollux::pmd
