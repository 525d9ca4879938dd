#pragma once

#include "pmd-glue/packet.hpp"

namespace pollux::net {

/// Fills in the IP and UDP checksums of a frame whose headers are otherwise complete.
void add_checksums(pmd::Packet& frame) noexcept;

/// For a frame with no padding after its datagram. A missing UDP checksum is not valid.
[[nodiscard]] bool has_valid_checksums(const pmd::Packet& frame) noexcept;

}  // namespace pollux::net
