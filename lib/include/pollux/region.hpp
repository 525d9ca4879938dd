#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <pollux/address.hpp>

namespace pollux {

namespace client {
class RegionState;
}

/// What peers that know a region's key may do to it.
enum class Rights : std::uint8_t { none = 0, read = 1, write = 2, atomic = 4 };

[[nodiscard]] constexpr Rights operator|(Rights left, Rights right) noexcept {
  return static_cast<Rights>(static_cast<unsigned>(left) | static_cast<unsigned>(right));
}

/// Cannot be guessed. Send it, as a number, to the peers that are to use the region.
enum class RegionKey : std::uint64_t { none = 0 };

/// A place in a peer's region.
struct Remote {
  Peer peer;
  RegionKey key = RegionKey::none;
  std::uint64_t offset = 0;
};

/// A part of one of our own regions. Use it only while that is open.
class Slice {
 public:
  [[nodiscard]] RegionKey key() const noexcept { return key_; }
  [[nodiscard]] std::size_t offset() const noexcept { return offset_; }
  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size(); }

 private:
  friend class Region;

  Slice(RegionKey key, std::size_t offset, std::span<std::byte> bytes) noexcept
      : key_{key}, offset_{offset}, bytes_{bytes} {}

  RegionKey key_;
  std::size_t offset_;
  std::span<std::byte> bytes_;
};

/// Memory that the engine reads and writes in place: for our own sends, and for peers with its key.
/// One thread at a time, which need not be its endpoint's.
class Region {
 public:
  Region() noexcept;
  Region(Region&& other) noexcept;
  Region& operator=(Region&& other) noexcept;
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  /// Closes.
  ~Region();

  /// `none` and empty once it is closed.
  [[nodiscard]] RegionKey key() const noexcept;
  [[nodiscard]] std::span<std::byte> bytes() const noexcept;

  /// Throws `UsageError` unless it lies within the region.
  [[nodiscard]] Slice slice(std::size_t offset, std::size_t size) const;
  [[nodiscard]] Slice slice() const { return slice(0, bytes().size()); }

  /// Once it returns, nothing touches the memory again. Writes that were under way fail as
  /// `region_closed`; sends and reads that were under way finish, from a copy if need be.
  void close() noexcept;

 private:
  friend class Endpoint;

  explicit Region(std::unique_ptr<client::RegionState> state) noexcept;

  std::unique_ptr<client::RegionState> state_;
};

}  // namespace pollux
