#pragma once

#include <cstddef>
#include <cstdint>

#include "pmd-glue/packet.hpp"

namespace pollux::net {

enum class Vlan : std::uint16_t { none = 0 };

inline constexpr std::size_t kVlanTagBytes = 4;

void add_tag(pmd::Packet& frame, Vlan vlan) noexcept;

/// Takes a received frame's tag off, unless its device has. False if it is of another VLAN.
[[nodiscard]] bool remove_tag(pmd::Packet& frame, Vlan ours) noexcept;

}  // namespace pollux::net
