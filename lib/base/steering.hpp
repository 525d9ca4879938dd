#pragma once

#include <cstddef>
#include <cstdint>

namespace pollux {

/// On one address. It is a power of two, so that a NIC can tell a port's engine with a mask.
inline constexpr std::size_t kMaxEngines = 64;

/// Which of an address's `engines` owns a UDP port.
[[nodiscard]] constexpr std::size_t engine_for(std::uint16_t port, std::size_t engines) noexcept {
  return port % kMaxEngines % engines;
}

}  // namespace pollux
