#pragma once

#include <cstddef>

#include "base/mapping.hpp"

namespace pollux {

/// Starts to bring memory into the cache. Any address will do.
template <std::size_t kBytes>
[[gnu::always_inline]] inline void prefetch(const void* start) noexcept {
#pragma GCC unroll 16
  for (std::size_t offset = 0; offset < kBytes; offset += kCacheLine)
    __builtin_prefetch(static_cast<const std::byte*>(start) + offset);
}

template <class T>
[[gnu::always_inline]] inline void prefetch(const T* object) noexcept {
  if (object != nullptr) prefetch<sizeof(T)>(static_cast<const void*>(object));
}

}  // namespace pollux
