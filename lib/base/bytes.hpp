#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

#include <pollux/buffer.hpp>
#include <pollux/detail/cursor.hpp>

namespace pollux {

/// Reads a `T` from memory of any alignment.
template <class T>
[[nodiscard]] T load(const std::byte* from) noexcept {
  static_assert(std::is_trivially_copyable_v<T>);
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// Returns the end of what it wrote.
template <class T>
std::byte* store(std::byte* to, const T& value) noexcept {
  static_assert(std::is_trivially_copyable_v<T>);
  std::memcpy(to, &value, sizeof value);
  return to + sizeof value;
}

template <class... Parts>
[[gnu::always_inline]] inline std::byte* store_all(std::byte* to, const Parts&... parts) noexcept {
  ((to = store(to, parts)), ...);
  return to;
}

template <std::size_t kWidth>
[[gnu::always_inline]] inline void copy_ends(std::byte* to, Bytes from) noexcept {
  std::memcpy(to, from.data(), kWidth);
  std::memcpy(to + from.size() - kWidth, from.data() + from.size() - kWidth, kWidth);
}

/// Returns the end of what it wrote. For a small message a call to `memcpy` would cost as much as
/// the rest of its send, so those are two moves that overlap.
[[gnu::always_inline]] inline std::byte* copy_bytes(std::byte* to, Bytes from) noexcept {
  const std::size_t size = from.size();
  if (size >= 16 && size <= 32) {
    copy_ends<16>(to, from);
  } else if (size > 32 && size <= 64) {
    copy_ends<32>(to, from);
  } else if (size >= 8 && size < 16) {
    copy_ends<8>(to, from);
  } else if (size != 0) {
    std::memcpy(to, from.data(), size);
  }
  return to + size;
}

/// Writes a message as frames and rings hold it, after its length. Returns its end.
[[gnu::always_inline]] inline std::byte* pack_message(std::byte* to, Bytes message) noexcept {
  return copy_bytes(store(to, static_cast<detail::PackedLength>(message.size())), message);
}

inline std::byte* gather(std::byte* to, std::span<const Bytes> pieces) noexcept {
  for (const Bytes piece : pieces) to = copy_bytes(to, piece);
  return to;
}

[[nodiscard]] inline std::size_t total_size(std::span<const Bytes> pieces) noexcept {
  std::size_t size = 0;
  for (const Bytes piece : pieces) size += piece.size();
  return size;
}

}  // namespace pollux
