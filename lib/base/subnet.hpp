#pragma once

#include <cstdint>

#include <pollux/address.hpp>

namespace pollux {

/// A host's own address, and how many leading bits its neighbours share.
struct Subnet {
  [[nodiscard]] constexpr bool contains(Ipv4 other) const noexcept {
    const std::uint64_t differs =
        static_cast<std::uint32_t>(host) ^ static_cast<std::uint32_t>(other);
    return differs >> (32 - prefix_length) == 0;
  }

  Ipv4 host = Ipv4::any;
  unsigned prefix_length = 0;
};

}  // namespace pollux
