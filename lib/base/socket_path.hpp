#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

#include <pollux/node.hpp>

namespace pollux {

/// Where the daemon listens: at `given`, or else `POLLUX_SOCKET`, or else `kDefaultSocket`.
[[nodiscard]] inline std::string socket_or_default(std::string_view given) {
  if (!given.empty()) return std::string{given};
  const char* const named = secure_getenv("POLLUX_SOCKET");
  return named != nullptr && *named != '\0' ? named : std::string{kDefaultSocket};
}

}  // namespace pollux
