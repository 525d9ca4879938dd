#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <pollux/address.hpp>
#include <pollux/buffer.hpp>
#include <pollux/detail/cursor.hpp>
#include <pollux/event.hpp>
#include <pollux/region.hpp>

#include "base/bytes.hpp"
#include "base/failure_id.hpp"

namespace pollux::channel {

// clang-format off
/// Records from a client to its engine. Each starts with a `Target`.
enum class Request : std::uint8_t {
  packed,  ///< Then messages, as in a frame.
  noted,   ///< Then a `Note` and one message, as in a frame.
  large,   ///< Then a `Note`, an `Extent` and `SliceName`s: one message of the block and the slices.
  remote,  ///< The same, with an `Access` before the slices.
  post,    ///< Then an `Extent`. The target means nothing.
  watch,
  unwatch,
barrier,
};

/// Records from an engine to its client. Each but the last two starts with a `Peer`.
enum class Report : std::uint8_t {
  packed,  ///< Then messages, as in a frame.
  lent,    ///< Then the `Bytes` where such messages lie until the record is released.
  copied,  ///< The same with an `Extent`, for those that lie in the arena.
  placed,  ///< Then an `Extent`, which the client now owns.
  scattered,  ///< Then `Pieces`, which lie where they are until the record is released.
  event,   ///< A `Happening`.
  numbering,  ///< In a group: the number of the next message.
};
// clang-format on

enum class AccountId : std::uint32_t {};

/// Flat, so that it shares a cache line with a 32-byte message.
struct Target {
  [[nodiscard]] Peer peer() const noexcept { return Peer{{host, port}, incarnation}; }

  Ipv4 host;
  Incarnation incarnation;
  AccountId account;
  /// The last failure that the application had seen.
  FailureId seen;
  std::uint16_t port;
  std::uint16_t messages;
};

struct Note {
  std::uint64_t tag;
  bool notify;
  bool confirm;
  /// The client made the block as a copy of the application's bytes.
  bool copied;
};

/// A message in a block of the arena.
struct Block {
  [[nodiscard]] Bytes bytes() const noexcept { return memory.first(size); }

  std::span<std::byte> memory;
  std::size_t size = 0;
};

/// A `Block` as it stands in a ring, where an address would mean nothing to another process.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t capacity = 0;
  std::uint64_t size = 0;
};

struct SliceName {
  RegionKey key;
  std::uint64_t offset;
  std::uint64_t size;
};

/// An operation on a peer's region.
struct Access {
  enum class Kind : std::uint8_t { put, get, fetch_add };

  RegionKey key;
  std::uint64_t offset;
  std::uint64_t addend;
  Kind kind;
  bool notice;
};

struct Pieces {
  std::span<const Bytes> pieces;
  std::size_t size = 0;
};

struct Happening {
  Event event;
  FailureId failure = FailureId::none;
  /// Untagged sends that failed together take one record.
  std::uint32_t repeats = 1;
};

}  // namespace pollux::channel
