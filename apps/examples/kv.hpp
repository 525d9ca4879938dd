// What kv_server and kv_client say to each other: a header, then a request's key, then a value.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <pollux/pollux.hpp>

namespace kv {

inline constexpr std::uint16_t kPort = 7001;

enum class Kind : std::uint32_t { set, get, stored, found, missing };

struct Header {
  /// A reply repeats its request's.
  std::uint64_t id = 0;
  Kind kind = Kind::get;
  std::uint32_t key_size = 0;

  [[nodiscard]] pollux::Bytes bytes() const { return std::as_bytes(std::span{this, 1}); }
  [[nodiscard]] std::size_t value_offset() const { return sizeof(Header) + key_size; }

  /// Empty if the message is too short for what it claims to hold.
  [[nodiscard]] static std::optional<Header> of(const pollux::Message& message) {
    Header header;
    if (message.size() < sizeof header) return std::nullopt;
    std::memcpy(&header, message.bytes().data(), sizeof header);
    if (message.size() < header.value_offset()) return std::nullopt;
    return header;
  }
};

}  // namespace kv
