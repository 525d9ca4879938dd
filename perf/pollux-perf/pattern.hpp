#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <pollux/buffer.hpp>

namespace pollux::perf {

/// A message starts with the low bits of its number: 32 if it has room, or else 8, or none.
using Label = std::uint32_t;

[[nodiscard]] inline Label read_label(Bytes message) noexcept {
  Label label = 0;
  if (message.size() >= sizeof label) [[likely]] {
    std::memcpy(&label, message.data(), sizeof label);
  } else if (!message.empty()) {
    label = std::to_integer<Label>(message[0]);
  }
  return label;
}

inline void write_label(std::span<std::byte> message, std::uint64_t number) noexcept {
  const auto label = static_cast<Label>(number);
  if (message.size() >= sizeof label) [[likely]] {
    std::memcpy(message.data(), &label, sizeof label);
  } else if (!message.empty()) {
    message[0] = static_cast<std::byte>(label);
  }
}

/// Fills all that follows the label with bytes that depend on it, on their place and on the lane.
void write_pattern(std::span<std::byte> labelled, std::size_t lane) noexcept;
[[nodiscard]] bool holds_pattern(Bytes message, std::size_t lane) noexcept;

}  // namespace pollux::perf
