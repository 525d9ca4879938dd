#pragma once

#include <optional>

#include <pollux/counters.hpp>

#include "net/headers.hpp"
#include "pmd-glue/packet.hpp"

/// Frames without IP and UDP. They are converted at the link, so all else sees only datagrams.
namespace pollux::net {

[[nodiscard]] bool is_raw(const pmd::Packet& frame) noexcept;

/// For a datagram.
void make_raw(pmd::Packet& frame) noexcept;

/// Makes a raw frame a datagram without checksums, with the other fields as in `blank`. Otherwise
/// returns what is wrong with it.
[[nodiscard]] std::optional<Counter> make_datagram(pmd::Packet& frame,
                                                   const DatagramHeaders& blank) noexcept;

}  // namespace pollux::net
