#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include <pollux/address.hpp>
#include <pollux/error.hpp>

namespace pollux {

/// A host's own address, how many leading bits its neighbours share, and the way to all others.
struct Subnet {
  [[nodiscard]] constexpr bool contains(Ipv4 other) const noexcept {
    const std::uint64_t differs = std::to_underlying(host) ^ static_cast<std::uint32_t>(other);
    return differs >> (32 - prefix_length) == 0;
  }

  /// Whom to hand frames for `other`: `any` if there is nobody.
  [[nodiscard]] constexpr Ipv4 next_hop(Ipv4 other) const noexcept {
    return contains(other) ? other : gateway;
  }

  /// Throws `UsageError` unless there is a way to the address of `who`.
  void check_reaches(const std::string& who, Ipv4 other) const {
    if (contains(other) || gateway != Ipv4::any) return;
    throw UsageError{who + " " + to_string(other) + " is outside this node's network " +
                     to_string(host) + "/" + std::to_string(prefix_length) +
                     ": check both addresses, shorten the prefix, or give --gateway"};
  }

  Ipv4 host = Ipv4::any;
  unsigned prefix_length = 0;
  Ipv4 gateway = Ipv4::any;
};

}  // namespace pollux
