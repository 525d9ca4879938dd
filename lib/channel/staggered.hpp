#pragma once

#include <cstddef>
#include <cstdint>

#include "base/descriptor.hpp"
#include "base/mapping.hpp"

namespace pollux::channel {

/// A `T` of all zeros in a mapping of its own, at an offset that differs from one to the next. The
/// kernel aligns mappings alike, so the same field of every endpoint would otherwise compete for a
/// few sets of the caches and of the TLB.
template <class T>
class Staggered : Pinned {
 public:
  /// In a `file` it lies at the start, where the other process looks for it. Throws `Error`.
  explicit Staggered(const Descriptor& file)
      : memory_{sizeof(T) + (file ? 0 : kSpread), file},
        object_{reinterpret_cast<T*>(memory_.data() + (file ? 0 : offset_for(memory_.data())))} {}

  [[nodiscard]] T& operator*() const noexcept { return *object_; }
  [[nodiscard]] T* operator->() const noexcept { return object_; }

  void disown() const noexcept { memory_.disown(); }

 private:
  static constexpr std::size_t kSpread = 256 * kPage;

  [[nodiscard]] static std::size_t offset_for(const std::byte* start) noexcept {
    const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(start) / kPage * 0x9e3779b97f4a7c15;
    return (hash >> 32U) * alignof(T) % kSpread;
  }

  Mapping memory_;
  T* object_;
};

}  // namespace pollux::channel
