#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <pollux/event.hpp>
#include <pollux/message.hpp>

namespace pollux::detail {

/// Messages that share a frame each follow their length.
using PackedLength = std::uint16_t;

/// Where an endpoint stands in what it has received. It is in a public header so that the walk
/// over a frame's messages is inlined with the handler.
struct Cursor {
  enum class Holds : std::uint8_t { nothing, packed, whole, event };

  [[nodiscard]] Message take_packed() noexcept {
    PackedLength length = 0;
    std::memcpy(&length, next, sizeof length);
    const std::byte* const first = next + sizeof length;
    next = first + length;
    return {first, length, peer, storage};
  }

  [[nodiscard]] Message take_whole() const noexcept { return {whole, whole_size, peer, storage}; }

  const std::byte* next = nullptr;
  const std::byte* end = nullptr;
  Peer peer;
  Storage* storage = nullptr;
  const std::byte* whole = nullptr;
  std::size_t whole_size = 0;
  /// In a group: of the next message.
  std::uint64_t number = 0;
  Event event;
};

/// Stands for the event handler of a caller that gave none.
struct NoEventHandler {
  void operator()(const Event& /*event*/) const noexcept {}
};

}  // namespace pollux::detail
