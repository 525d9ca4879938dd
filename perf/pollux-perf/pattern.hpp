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

/// All that follows a label: bytes that depend on it, on their place and on the lane.
class Pattern {
 public:
  Pattern(std::size_t message_size, Label label, std::size_t lane) noexcept;

  void write(std::span<std::byte> message) const noexcept;
  /// Whether `piece` is what belongs `offset` bytes into the message.
  [[nodiscard]] bool matches(Bytes piece, std::size_t offset) const noexcept;

 private:
  /// Calls `visit(at, word, bytes)` for each word in a piece; the first and last may be short.
  template <class Visit>
  void walk(std::size_t offset, std::size_t size, Visit visit) const noexcept;

  std::size_t start_;
  std::uint64_t first_word_;
};

void write_pattern(std::span<std::byte> labelled, std::size_t lane) noexcept;
/// Whether `bytes` has the label and the pattern of the lane's message `number`.
[[nodiscard]] bool is_message(Bytes bytes, std::uint64_t number, std::size_t lane) noexcept;

}  // namespace pollux::perf
