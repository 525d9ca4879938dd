#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <stop_token>
#include <thread>

#include "base/descriptor.hpp"
#include "base/pinned.hpp"
#include "pmd-glue/packet_ring.hpp"
#include "pmd-glue/pool.hpp"
#include "pmd-glue/port_needs.hpp"
#include "pmd-glue/threads.hpp"

namespace pollux::pmd {

/// Copies of the ARP frames that concern us, from the kernel's side of a NIC that we share.
///
/// A rule cannot bring them: mlx5 matches none of ARP's fields, and what a rule matches the kernel
/// loses. Without its own ARP the host would drop off the network.
class KernelArp : Pinned {
 public:
  /// Calls `on_arrival` from a thread of its own on `cpus`, before it rings `bell`. Throws `Error`.
  KernelArp(unsigned interface, const PortNeeds& needs, Pool& pool, const Cpus& cpus,
            std::function<void()> on_arrival);

  /// Fills empty `packets` from the front and returns how many. It never waits, and calls
  /// `on_arrival` if it may have left some.
  [[nodiscard]] std::size_t take(std::span<Packet> packets) noexcept;

  /// Has an edge at each arrival.
  [[nodiscard]] const Descriptor& bell() const noexcept { return bell_; }

 private:
  void run(const std::stop_token& stop);
  void keep(std::span<const std::byte> frame);

  Pool& pool_;
  std::uint16_t vlan_;
  std::function<void()> on_arrival_;
  Descriptor socket_;
  Descriptor bell_;
  Descriptor stop_event_;
  /// Up to a burst. Further ones are dropped, and asked again.
  PacketRing waiting_{kBurst};
  std::jthread thread_;
};

}  // namespace pollux::pmd
