#include "pmd-glue/queue_pair.hpp"

#include <rte_ethdev.h>

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "pmd-glue/port.hpp"

namespace pollux::pmd {
namespace {

/// The EtherType of frames that a station sends to test its own link.
constexpr std::uint16_t kLoopbackType = 0x9000;

rte_mbuf** as_mbufs(std::span<Packet> packets) noexcept {
  return reinterpret_cast<rte_mbuf**>(packets.data());
}

bool is_plain(const Packet& packet) noexcept {
  return packet.contiguous() && RTE_MBUF_DIRECT(packet.mbuf()) &&
         rte_mbuf_refcnt_read(packet.mbuf()) == 1;
}

}  // namespace

QueuePair::QueuePair(Port& port, std::uint16_t index) noexcept
    : port_id_{port.id()}, index_{index}, port_{port} {}

LinkTraits QueuePair::traits() const noexcept { return port_.traits(); }

std::shared_ptr<void> QueuePair::map(std::span<std::byte> memory) { return port_.map(memory); }

std::size_t QueuePair::receive(std::span<Packet> packets) noexcept {
  // Pairs with `Port::resume`, after which the driver's state is whole.
  if (path_.load(std::memory_order_acquire) < Path::direct) [[unlikely]] {
    return 0;
  }
  // Not into `packets`: a driver may write past what it returns, and they would own that.
  std::array<rte_mbuf*, kBurst> mbufs;
  const std::size_t count =
      rte_eth_rx_burst(port_id_, index_, mbufs.data(), static_cast<std::uint16_t>(packets.size()));
  for (std::size_t i = 0; i < count; ++i) std::construct_at(&packets[i], mbufs[i]);
  return count;
}

std::size_t QueuePair::transmit(std::span<Packet> packets) noexcept {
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
      rte_eth_tx_burst(port_id_, index_, as_mbufs(packets), static_cast<std::uint16_t>(count));
  for (Packet& packet : packets.first(taken)) packet.release();
  return taken;
}

std::size_t QueuePair::make_plain(std::span<Packet> packets) noexcept {
  std::size_t count = 0;
  for (Packet& packet : packets) {
    if (!is_plain(packet)) {
      Packet copy = port_.pool().copy(packet);
      if (!copy) break;
      bytes_copied_.store(bytes_copied() + packet.size() - packet.bytes().size(),
                          std::memory_order_relaxed);
      packet = std::move(copy);
    }
    ++count;
  }
  return count;
}

void QueuePair::recall() noexcept {
  if (!port_.traits().needs_mapping || path_.load(std::memory_order_acquire) == Path::none) return;
  if (rte_eth_tx_done_cleanup(port_id_, index_, 0) > 0) return;
  // Many drivers free only in batches, as they send. A switch drops a frame to its own source.
  Packet filler = port_.pool().allocate();
  if (!filler) return;
  filler.resize(RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN);
  std::ranges::fill(filler.bytes(), std::byte{});
  store(store(store(filler.data(), port_.traits().mac), port_.traits().mac),
        rte_cpu_to_be_16(kLoopbackType));
  static_cast<void>(transmit({&filler, 1}));
}

}  // namespace pollux::pmd
