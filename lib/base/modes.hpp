#pragma once

#include <pollux/options.hpp>

namespace pollux {

/// Whether even a mode's small messages travel on a flow, behind a handshake.
[[nodiscard]] constexpr bool keeps_state(Mode mode) noexcept {
  return mode == Mode::ordered || mode == Mode::unordered;
}

}  // namespace pollux
