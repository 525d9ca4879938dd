#include "pmd-glue/port.hpp"

#include <rte_ethdev.h>

#include <algorithm>
#include <array>
#include <bit>

#include <pollux/error.hpp>

#include "base/bytes.hpp"
#include "pmd-glue/dma_mapping.hpp"
#include "pmd-glue/eal_log.hpp"
#include "pmd-glue/threads.hpp"

namespace pollux::pmd {
namespace {

constexpr std::size_t kMaxDescriptors = 1024;
/// The EtherType of frames that a station sends to test its own link.
constexpr std::uint16_t kLoopbackType = 0x9000;

rte_mbuf** as_mbufs(std::span<Packet> packets) noexcept {
  return reinterpret_cast<rte_mbuf**>(packets.data());
}

bool is_plain(const Packet& packet) noexcept {
  return packet.contiguous() && RTE_MBUF_DIRECT(packet.mbuf()) &&
         rte_mbuf_refcnt_read(packet.mbuf()) == 1;
}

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

Port::Port(std::uint16_t id, const Quirks& quirks, Pool& pool, std::size_t max_frame)
    : id_{id},
      pool_{pool},
      traits_{.trusted = quirks.trusted, .needs_mapping = !quirks.software},
      name_{port_name(id)} {
  quirks.relayed ? configure(quirks, max_frame, false) : start(quirks, max_frame);
  rte_ether_addr mac{};
  check(rte_eth_macaddr_get(id_, &mac), "tell its address");
  std::ranges::copy(mac.addr_bytes, traits_.mac.begin());
  if (quirks.relayed) return;
  if (!quirks.software) traits_.bits_per_second = bits_per_second(id_);
  resume();
}

Port::Port(Pool& pool) noexcept
    : path_{Path::discard}, pool_{pool}, traits_{.mac = {2, 0, 0, 0, 0, 1}, .trusted = true} {}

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
    interrupt_ = ReceiveInterrupt{id_};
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
  check(rte_eth_dev_configure(id_, 1, 1, &conf), "be configured");

  auto rx_size =
      static_cast<std::uint16_t>(std::min(kMaxDescriptors, std::bit_floor(pool_.capacity() / 4)));
  std::uint16_t tx_size = rx_size;
  check(rte_eth_dev_adjust_nb_rx_tx_desc(id_, &rx_size, &tx_size), "size its queues");
  const auto socket = static_cast<unsigned>(rte_eth_dev_socket_id(id_));
  check(rte_eth_rx_queue_setup(id_, 0, rx_size, socket, nullptr, pool_.mempool()),
        "set up its receive queue");
  check(rte_eth_tx_queue_setup(id_, 0, tx_size, socket, nullptr), "set up its transmit queue");
  packets_held_ = quirks.packets_held.value_or(std::size_t{rx_size} + tx_size);
}

void Port::check(int result, const char* step) const {
  if (result == 0) return;
  const std::string logged = take_logged_errors();
  throw Error{"port " + name_ + " cannot " + step + " (" +
              (logged.empty() ? rte_strerror(-result) : logged) +
              "): check its device arguments, or add --log-level debug to see more"};
}

std::size_t Port::receive(std::span<Packet> packets) noexcept {
  // Pairs with `resume`, after which the driver's state is whole.
  if (path_.load(std::memory_order_acquire) < Path::direct) [[unlikely]] {
    return 0;
  }
  // Not into `packets`: a driver may write past what it returns, and they would own that.
  std::array<rte_mbuf*, kBurst> mbufs;
  const std::size_t count =
      rte_eth_rx_burst(id_, 0, mbufs.data(), static_cast<std::uint16_t>(packets.size()));
  for (std::size_t i = 0; i < count; ++i) std::construct_at(&packets[i], mbufs[i]);
  return count;
}

std::size_t Port::transmit(std::span<Packet> packets) noexcept {
  std::size_t count = packets.size();
  if (const Path path = path_.load(std::memory_order_acquire); path != Path::direct) [[unlikely]] {
    if (path == Path::discard) {
      for (Packet& packet : packets) packet = {};
      return count;
    }
    count = path == Path::none ? 0 : make_plain(packets);
  }
  // Some releases of memif read the first slot of an empty burst.
  if (count == 0) [[unlikely]] {
    return 0;
  }
  const std::size_t taken =
      rte_eth_tx_burst(id_, 0, as_mbufs(packets), static_cast<std::uint16_t>(count));
  for (Packet& packet : packets.first(taken)) packet.release();
  return taken;
}

std::size_t Port::make_plain(std::span<Packet> packets) noexcept {
  std::size_t count = 0;
  for (Packet& packet : packets) {
    if (!is_plain(packet)) {
      Packet copy = pool_.copy(packet);
      if (!copy) break;
      bytes_copied_.store(bytes_copied() + packet.size() - packet.bytes().size(),
                          std::memory_order_relaxed);
      packet = std::move(copy);
    }
    ++count;
  }
  return count;
}

void Port::recall() noexcept {
  if (!traits_.needs_mapping || path_.load(std::memory_order_acquire) == Path::none) return;
  if (rte_eth_tx_done_cleanup(id_, 0, 0) > 0) return;
  // Many drivers free only in batches, as they send. A switch drops a frame to its own source.
  Packet filler = pool_.allocate();
  if (!filler) return;
  filler.resize(RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN);
  std::ranges::fill(filler.bytes(), std::byte{});
  store(store(store(filler.data(), traits_.mac), traits_.mac), rte_cpu_to_be_16(kLoopbackType));
  static_cast<void>(transmit({&filler, 1}));
}

std::shared_ptr<void> Port::map(std::span<std::byte> memory) {
  return DmaMapping::make(id_, memory);
}

std::size_t Port::spare_packets() const noexcept {
  const std::size_t kept = packets_held_ + kMaxCaches * Pool::cached_per_thread(pool_.capacity());
  return pool_.capacity() - std::min(kept, pool_.capacity());
}

bool Port::restart() const noexcept {
  return rte_eth_dev_stop(id_) == 0 && rte_eth_dev_start(id_) == 0;
}

bool Port::link_is_up() const noexcept {
  rte_eth_link link{};
  return rte_eth_link_get_nowait(id_, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
}

}  // namespace pollux::pmd
