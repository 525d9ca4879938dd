#pragma once

#include <netinet/in.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include <pollux/address.hpp>

namespace pollux::fabric {

/// An endpoint's name is a `sockaddr_in`.
[[nodiscard]] sockaddr_in name_of(Address address) noexcept;
/// Empty unless it is of that family.
[[nodiscard]] std::optional<Address> address_in(const void* name) noexcept;
[[nodiscard]] std::optional<Address> resolve(const char* node, const char* service,
                                             std::uint64_t flags) noexcept;
/// Writes as much of the name as fits in `*size` bytes, and sets that to its length. Says whether
/// all did.
bool write_name(Address address, void* to, std::size_t* size) noexcept;

}  // namespace pollux::fabric
