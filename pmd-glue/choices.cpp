#include "pmd-glue/choices.hpp"

#include <rte_ethdev.h>

#include <algorithm>

#include "base/mapping.hpp"
#include "base/steering.hpp"

namespace pollux::pmd {
namespace {

/// Some NICs size their receive buffers in whole KiB.
constexpr std::size_t kRoomStep = 1024;
/// Drivers leave room for the CRC and two VLAN tags.
constexpr std::size_t kFrameMargin = RTE_ETHER_CRC_LEN + 2 * RTE_VLAN_HLEN;

std::uint16_t segment_limit(const rte_eth_desc_lim& limits) noexcept {
  const auto or_unlimited = [](std::uint16_t limit) {
    return limit == 0 ? std::uint16_t{UINT16_MAX} : limit;
  };
  return std::min(or_unlimited(limits.nb_seg_max), or_unlimited(limits.nb_mtu_seg_max));
}

}  // namespace

Choices Choices::make(const rte_eth_dev_info& offer, std::uint16_t present_mtu,
                      const Quirks& quirks, const PortNeeds& needs) noexcept {
  Choices choices{.mtu = present_mtu};
  choices.queues = static_cast<std::uint16_t>(std::max<std::size_t>(
      1, std::min({needs.queues, quirks.queues.value_or(quirks.software ? 1 : kMaxEngines),
                   std::size_t{offer.max_rx_queues}, std::size_t{offer.max_tx_queues}})));

  // Never MBUF_FAST_FREE, which breaks on shared and lent mbufs, and never SCATTER.
  std::uint64_t receive = 0;
  std::uint64_t transmit = quirks.plain_frames_only ? 0 : RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
  if (needs.offload && !quirks.trusted && (!quirks.software || quirks.checksums)) {
    // Some drivers have one switch for all three.
    receive |= RTE_ETH_RX_OFFLOAD_CHECKSUM;
    transmit |= RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
  }
  if (!quirks.software) {
    // A NIC must be told of larger frames. Software ports pass them, but refuse to be told.
    choices.mtu =
        std::max(present_mtu, static_cast<std::uint16_t>(needs.max_frame - RTE_ETHER_HDR_LEN));
    // A virtual function gets no tagged frames that it has not asked for.
    if (needs.vlan != 0 && !quirks.bifurcated) receive |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
    choices.link_events =
        offer.dev_flags != nullptr && (*offer.dev_flags & RTE_ETH_DEV_INTR_LSC) != 0;
    choices.one_interrupt = !quirks.bifurcated;
  }
  choices.receive_offloads = receive & offer.rx_offload_capa;
  choices.transmit_offloads = transmit & offer.tx_offload_capa;
  if ((choices.transmit_offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS) != 0) {
    choices.max_segments = segment_limit(offer.tx_desc_lim);
  }
  return choices;
}

rte_eth_conf Choices::configuration(bool receive_interrupts) const noexcept {
  rte_eth_conf conf{};
  conf.rxmode.mtu = mtu;
  conf.rxmode.offloads = receive_offloads;
  conf.txmode.offloads = transmit_offloads;
  conf.intr_conf.rxq = receive_interrupts;
  // A driver that has lost its link events this way says nothing, and its link's state freezes.
  conf.intr_conf.lsc = link_events && !(receive_interrupts && one_interrupt);
  return conf;
}

bool Choices::adds_checksums() const noexcept {
  return (transmit_offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM) != 0;
}

bool Choices::checks_checksums() const noexcept {
  return (receive_offloads & RTE_ETH_RX_OFFLOAD_UDP_CKSUM) != 0;
}

bool Choices::filters_vlans() const noexcept {
  return (receive_offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER) != 0;
}

std::size_t frame_room_for(std::size_t max_frame) noexcept {
  return std::max(Quirks{}.frame_room, round_up(max_frame + kFrameMargin, kRoomStep));
}

std::size_t frame_room_for(std::uint16_t port, const Quirks& quirks,
                           std::size_t max_frame) noexcept {
  // A NIC keeps an MTU that is larger than ours.
  if (std::uint16_t mtu = 0; !quirks.software && rte_eth_dev_get_mtu(port, &mtu) == 0) {
    max_frame = std::max(max_frame, std::size_t{mtu} + RTE_ETHER_HDR_LEN);
  }
  return std::max(quirks.frame_room, frame_room_for(max_frame));
}

}  // namespace pollux::pmd
