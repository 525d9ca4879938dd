#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <pollux/pollux.hpp>

namespace pollux::perf {

inline constexpr std::uint16_t kScenarioPort = 7472;
inline constexpr std::string_view kScenarioGroup = "scenario";

/// The first byte of a message to the server.
enum class Request : std::uint8_t {
  nothing,
  echo,
  /// Stream messages of this one's size back, for good.
  stream,
  create_group,
};

/// Whether a `try_send` took its message. Throws `Error` unless it only lacked room.
[[nodiscard]] inline bool taken(Status status) {
  if (status == Status::ok) return true;
  if (status == Status::would_block) return false;
  throw Error{"cannot send: " + std::string{to_string(status)}};
}

/// How many messages of `size` bytes a stream offers between two polls.
[[nodiscard]] constexpr std::size_t batch_for(std::size_t size) noexcept {
  return size <= kSmallestLimit ? 128 : 1;
}

/// The other end of one scenario. Prints a line once it listens.
[[noreturn]] void serve_scenario(Node& node);

}  // namespace pollux::perf
