#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include <pollux/address.hpp>

#include "pmd-glue/link.hpp"

namespace pollux::sim {

/// An Ethernet frame on the wire, without its check sequence. A copy may outlive its world.
///
/// The model reads headers with code of its own, as a switch would, and not with the stack's.
struct Frame {
  static constexpr std::size_t kMinBytes = 60;
  static constexpr std::size_t kIpOffset = 14;
  static constexpr std::size_t kUdpOffset = 34;
  static constexpr std::size_t kPayloadOffset = 42;

  [[nodiscard]] pmd::MacAddress source_mac() const noexcept;
  [[nodiscard]] pmd::MacAddress destination_mac() const noexcept;
  [[nodiscard]] bool is_udp() const noexcept;

  /// These need `is_udp()`.
  [[nodiscard]] Address source() const noexcept;
  [[nodiscard]] Address destination() const noexcept;
  [[nodiscard]] std::span<std::byte> payload() noexcept;
  [[nodiscard]] std::span<const std::byte> payload() const noexcept;
  /// Cuts the payload or extends it with zeros, and seals the frame.
  void resize_payload(std::size_t size);
  /// Makes the checksums right again after a change.
  void seal() noexcept;

  /// Sets ECN's "congestion experienced" if the sender can take it, and says whether it did.
  bool mark_congested() noexcept;

  std::pmr::vector<std::byte> bytes;
};

}  // namespace pollux::sim
