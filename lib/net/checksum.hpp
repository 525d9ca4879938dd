#pragma once

#include <cstddef>
#include <cstdint>

#include "net/headers.hpp"
#include "pmd-glue/packet.hpp"

namespace pollux::net {

/// What goes into a checksum field that held zero. Over bytes whose checksum is right, it is zero.
[[nodiscard]] std::uint16_t checksum_of(std::span<const std::byte> bytes) noexcept;

/// Fills in the IP and UDP checksums of a frame whose headers are otherwise complete.
void add_checksums(pmd::Packet& frame) noexcept;
/// The same, but leaves the pass over the payload to the device, which will find an Ethernet header
/// of `ethernet_bytes`.
void offload_checksums(pmd::Packet& frame, std::size_t ethernet_bytes) noexcept;

/// For a frame with no padding after its datagram. A missing UDP checksum is taken as it stands,
/// and so is wrong. With `believe_device`, its word on the payload is enough.
[[nodiscard]] bool has_valid_checksums(const pmd::Packet& frame,
                                       bool believe_device = false) noexcept;

}  // namespace pollux::net
