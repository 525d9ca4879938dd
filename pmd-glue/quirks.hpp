#pragma once

#include <rte_mbuf_core.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "pmd-glue/link.hpp"

namespace pollux::pmd {

/// How a driver differs from that of an ordinary NIC.
struct Quirks {
  using WayOut = int (*)(std::uint16_t port);

  /// Frames go from memory to memory, and nothing on the way can damage them.
  bool trusted = false;
  /// The speed that it reports is made up.
  bool software = false;
  /// It must be given one unshared mbuf a frame, with no external buffer.
  bool plain_frames_only = false;
  /// A `memif::Relay` starts it, and says when bursts are safe.
  bool relayed = false;
  /// The kernel goes on using the device, as with mlx5.
  bool bifurcated = false;
  /// Which of several links it sends on, if that can change without an event.
  WayOut way_out = nullptr;
  /// What each of its mbufs must be able to hold.
  std::size_t frame_room = RTE_MBUF_DEFAULT_DATAROOM;
  /// The most mbufs that a queue pair keeps, if that is not one for each descriptor.
  std::optional<std::size_t> packets_held;
  /// Its pool must come from `create_paged_pool`.
  bool paged_pool = false;
  /// The address to use in place of the one that it reports. It filters none.
  std::optional<MacAddress> mac;
  /// The most queue pairs that work, if not one for a software port and all that a NIC reports.
  std::optional<std::size_t> queues;
  /// Though it is software, the UDP checksum offloads that it offers are worth taking.
  bool checksums = false;
  /// It reads only the bytes of an mbuf, and has freed it when the burst returns.
  bool copies_in_burst = false;
  /// A burst of no frames fetches the state that the next one needs from the peer's cache.
  bool warms_on_empty_burst = false;
};

}  // namespace pollux::pmd
