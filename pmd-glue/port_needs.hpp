#pragma once

#include <rte_ether.h>

#include <cstddef>
#include <cstdint>

#include <pollux/address.hpp>

namespace pollux::pmd {

/// Of one frame. Intel's NICs take no longer chain, and may stop their queue when given one.
inline constexpr std::size_t kMaxSegments = 8;

/// What is asked of a port.
struct PortNeeds {
  /// With its Ethernet header.
  std::size_t max_frame = RTE_ETHER_MAX_LEN - RTE_ETHER_CRC_LEN;
  /// One pair for each engine, up to `kMaxEngines`. The port may give fewer.
  std::size_t queues = 1;
  /// Whose frames its rules pick out.
  Ipv4 address = Ipv4::any;
  /// 0 for frames without a tag.
  std::uint16_t vlan = 0;
  /// Whether the device may compute and check checksums.
  bool offload = true;
};

}  // namespace pollux::pmd
