#pragma once

#include <cstdint>
#include <string>

#include <pollux/address.hpp>
#include <pollux/error.hpp>

namespace pollux {

/// A host's own address, and how many leading bits its neighbours share.
struct Subnet {
  [[nodiscard]] constexpr bool contains(Ipv4 other) const noexcept {
    const std::uint64_t differs =
        static_cast<std::uint32_t>(host) ^ static_cast<std::uint32_t>(other);
    return differs >> (32 - prefix_length) == 0;
  }

  /// Throws `UsageError` unless it `contains` the address of `who`.
  void check_reaches(const std::string& who, Ipv4 other) const {
    if (contains(other)) return;
    throw UsageError{who + " " + to_string(other) + " is outside this node's network " +
                     to_string(host) + "/" + std::to_string(prefix_length) +
                     ": check both addresses, or shorten the prefix"};
  }

  Ipv4 host = Ipv4::any;
  unsigned prefix_length = 0;
};

}  // namespace pollux
