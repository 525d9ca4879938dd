#include "pmd-glue/queue_pair.hpp"

#include <rte_ethdev.h>

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "pmd-glue/kernel_arp.hpp"
#include "pmd-glue/port.hpp"

namespace pollux::pmd {
namespace {

/// The EtherType of frames that a station sends to test its own link.
constexpr std::uint16_t kLoopbackType = 0x9000;

rte_mbuf** as_mbufs(std::span<Packet> packets) noexcept {
  return reinterpret_cast<rte_mbuf**>(packets.data());
}

bool is_within(const Packet& packet, std::size_t max_segments) noexcept {
  if (max_segments > 1) return packet.mbuf()->nb_segs <= max_segments;
  return packet.contiguous() && RTE_MBUF_DIRECT(packet.mbuf()) &&
         rte_mbuf_refcnt_read(packet.mbuf()) == 1;
}

}  // namespace

QueuePair::QueuePair(Port& port, std::uint16_t index) noexcept
    : port_id_{port.id()}, index_{index}, port_{port} {}

LinkTraits QueuePair::traits() const noexcept { return port_.traits(); }

std::shared_ptr<void> QueuePair::map(std::span<std::byte> memory) { return port_.map(memory); }

inline void QueuePair::note_poll(std::size_t frames) noexcept {
  if (frames != 0) {
    const std::uint32_t waited = std::exchange(empty_polls_, 0);
    warm_at_ = frames == 1 ? waited - waited / 4 : 0;
  } else if (++empty_polls_ == warm_at_) {
    rte_mbuf* none = nullptr;
    rte_eth_tx_burst(port_id_, index_, &none, 0);
  }
}

std::size_t QueuePair::receive(std::span<Packet> packets) noexcept {
  // Pairs with `open`, after which the driver's state is whole.
  if (const Inflow inflow = inflow_.load(std::memory_order_acquire); inflow != Inflow::direct)
      [[unlikely]] {
    return inflow == Inflow::none ? 0 : receive_from_kernel(packets);
  }
  // Not into `packets`: a driver may write past what it returns, and they would own that.
  std::array<rte_mbuf*, kBurst> mbufs;
  const std::size_t count =
      rte_eth_rx_burst(port_id_, index_, mbufs.data(), static_cast<std::uint16_t>(packets.size()));
  if (warms_) note_poll(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::construct_at(&packets[i], mbufs[i]);
    // e1000 fills only a power of two of an mbuf, and so splits a jumbo frame that would fit.
    if (!packets[i].contiguous()) [[unlikely]] {
      static_cast<void>(rte_pktmbuf_linearize(mbufs[i]));
    }
  }
  return count;
}

std::size_t QueuePair::transmit(std::span<Packet> packets) noexcept {
  std::size_t count = packets.size();
  if (const Outflow outflow = outflow_.load(std::memory_order_acquire); outflow != Outflow::direct)
      [[unlikely]] {
    if (outflow == Outflow::discard) {
      for (Packet& packet : packets) packet = {};
      return count;
    }
    count = outflow == Outflow::none ? 0 : fit(packets);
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

void QueuePair::open(Outflow outflow) noexcept {
  outflow_.store(outflow, std::memory_order_release);
  inflow_.store(outflow >= Outflow::direct ? Inflow::direct : Inflow::none,
                std::memory_order_release);
}

void QueuePair::expect_kernel_frames() noexcept {
  // Such a port is never suspended.
  inflow_.exchange(Inflow::from_kernel, std::memory_order_acq_rel);
}

[[gnu::noinline]] std::size_t QueuePair::receive_from_kernel(std::span<Packet> packets) noexcept {
  // Pairs with the exchange above: we see each frame, or its arrival sets this again.
  inflow_.exchange(Inflow::direct, std::memory_order_acq_rel);
  return port_.kernel_arp_->take(packets);
}

std::size_t QueuePair::fit(std::span<Packet> packets) noexcept {
  const std::size_t max_segments = port_.choices_.max_segments;
  std::uint16_t count = 0;
  for (Packet& packet : packets) {
    if (!is_within(packet, max_segments)) {
      Packet copy = port_.pool().copy(packet);
      if (!copy) break;
      bytes_copied_.store(bytes_copied() + packet.size() - packet.bytes().size(),
                          std::memory_order_relaxed);
      packet = std::move(copy);
    }
    ++count;
  }
  if (count == 0 || !port_.traits().adds_checksums) return count;
  // Devices differ in what the checksum's field must hold. A frame that the driver rejects here
  // could hang its queue, so it stays behind until the caller gives it up.
  return rte_eth_tx_prepare(port_id_, index_, as_mbufs(packets), count);
}

void QueuePair::recall() noexcept {
  if (!port_.traits().needs_mapping || outflow_.load(std::memory_order_acquire) == Outflow::none)
    return;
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
