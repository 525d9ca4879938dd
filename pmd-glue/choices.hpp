#pragma once

#include <cstddef>
#include <cstdint>

#include "pmd-glue/port_needs.hpp"
#include "pmd-glue/quirks.hpp"

struct rte_eth_dev_info;
struct rte_eth_conf;

namespace pollux::pmd {

/// What Pollux takes of all that a driver offers. Software does the rest.
struct Choices {
  /// `present_mtu` is the port's before it is configured.
  [[nodiscard]] static Choices make(const rte_eth_dev_info& offer, std::uint16_t present_mtu,
                                    const Quirks& quirks, const PortNeeds& needs) noexcept;

  /// What to configure the port with.
  [[nodiscard]] rte_eth_conf configuration(bool receive_interrupts) const noexcept;

  [[nodiscard]] bool adds_checksums() const noexcept;
  [[nodiscard]] bool checks_checksums() const noexcept;
  [[nodiscard]] bool filters_vlans() const noexcept;

  std::uint16_t queues = 1;
  std::uint16_t mtu = 0;
  /// Of one frame. With 1, that must also be unshared and have no external buffer.
  std::uint16_t max_segments = 1;
  std::uint64_t receive_offloads = 0;
  std::uint64_t transmit_offloads = 0;
  bool link_events = false;
  /// Receive interrupts may take the one vector that link events need.
  bool one_interrupt = false;
};

/// What an mbuf must hold for such frames.
[[nodiscard]] std::size_t frame_room_for(std::size_t max_frame) noexcept;
/// The same for a port to receive every frame in one piece.
[[nodiscard]] std::size_t frame_room_for(std::uint16_t port, const Quirks& quirks,
                                         std::size_t max_frame) noexcept;

}  // namespace pollux::pmd
