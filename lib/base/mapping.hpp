#pragma once

#include <cstddef>
#include <span>

#include "base/descriptor.hpp"
#include "base/pinned.hpp"

namespace pollux {

inline constexpr std::size_t kCacheLine = 64;
inline constexpr std::size_t kPage = 4096;
inline constexpr std::size_t kHugepage = std::size_t{2} << 20U;

[[nodiscard]] constexpr std::size_t round_up(std::size_t size, std::size_t step) noexcept {
  return (size + step - 1) / step * step;
}

/// Zeroed address space that takes memory only where it is touched. Tables are sized for their
/// limit at the start, and still cost what is in use.
class Mapping : Pinned {
 public:
  /// With a `file`, it shows that to all who map it. Throws `Error`.
  explicit Mapping(std::size_t size, const Descriptor& file = {});
  ~Mapping();

  [[nodiscard]] std::byte* data() const noexcept { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size(); }

  /// For a type whose empty state is all zeros.
  template <class T>
  [[nodiscard]] T* as() const noexcept {
    return reinterpret_cast<T*>(bytes_.data());
  }

  /// Asks for transparent hugepages. The kernel may decline.
  static void prefer_hugepages(std::span<std::byte> pages) noexcept;

  /// Replaces untouched memory, aligned to `kHugepage`, with reserved hugepages if there are
  /// enough.
  static void try_hugepages(std::span<std::byte> pages) noexcept;

  /// Replaces whole pages with a file's, from `offset` on. Throws `Error`.
  static void show(std::span<std::byte> pages, const Descriptor& file, std::size_t offset = 0);
  /// Replaces all of it with zeros that nobody else sees.
  void disown() const noexcept;

  /// Gives whole pages' memory back. They read as zeros afterwards.
  static void discard(std::span<std::byte> pages) noexcept;

 private:
  std::span<std::byte> bytes_;
};

}  // namespace pollux
