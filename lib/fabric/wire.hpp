#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <pollux/pollux.hpp>

/// What providers say to each other, in ordered Pollux messages. docs/mpi.md says how it is used.
namespace pollux::fabric {

inline constexpr std::uint8_t kProtocolVersion = 1;

/// Names a send or a receive at the endpoint that made it.
enum class OperationId : std::uint64_t { none = 0 };

// clang-format off
enum class Kind : std::uint8_t {
  eager = 1,  ///< A message, and its bytes.
  offer,      ///< A message whose bytes stay with its sender until it is matched, and an `Offer`.
  request,    ///< A `Request` for those bytes, from a receiver that cannot read them in place.
  chunk,      ///< The next of them, for the receive in `tag`.
  done,       ///< The receiver has all that it wants of the send in `tag`.
  hello,      ///< Nothing but `credit`.
  farewell,   ///< The endpoint is closing in good order.
  dismissal,  ///< The endpoint has given the receiver up.
};
// clang-format on

struct Head {
  Kind kind = Kind::hello;
  std::uint8_t version = kProtocolVersion;
  std::uint8_t tagged = 0;
  std::uint8_t has_data = 0;
  /// The cost of the receiver's messages that have been matched since the last head.
  std::uint32_t credit = 0;
  std::uint64_t tag = 0;
  std::uint64_t data = 0;
};

struct Offer {
  OperationId send = OperationId::none;
  std::uint64_t size = 0;
  /// Of a region that holds the bytes, if the sender could make one.
  RegionKey key = RegionKey::none;
};

struct Request {
  OperationId send = OperationId::none;
  OperationId receive = OperationId::none;
  std::uint64_t size = 0;
};

/// Above this, a copy at each end costs more than the round trip of an offer.
inline constexpr std::size_t kLargestEager = std::size_t{32} << 10U;
/// It fits a frame of 1500 bytes, so it leaves whole before the call returns.
inline constexpr std::size_t kLargestInjected = 1400;
inline constexpr std::size_t kChunkBytes = std::size_t{64} << 10U;
inline constexpr std::size_t kLargestMessage = std::size_t{64} << 30U;

/// What a receiver spends on an unexpected message besides its bytes.
inline constexpr std::size_t kMessageCost = 256;
/// With more than this unmatched at a peer, messages to it become offers.
inline constexpr std::size_t kEagerCredit = std::size_t{1} << 20U;
/// These stay eager: they cost little more than an offer, and do not wait for their sender.
inline constexpr std::size_t kAlwaysEager = 64;
/// A million offers. Beyond it a sender must wait.
inline constexpr std::size_t kMostUnmatched = std::size_t{256} << 20U;

[[nodiscard]] constexpr std::size_t cost_of(std::size_t eager_bytes) noexcept {
  return kMessageCost + eager_bytes;
}

template <class Part>
[[nodiscard]] Bytes bytes_of(const Part& part) noexcept {
  return std::as_bytes(std::span{&part, 1});
}

/// Copies from `offset` in a message, as far as both reach.
inline void copy_out(const Message& message, std::size_t offset, std::span<std::byte> to) noexcept {
  message.for_each_piece([&](Bytes piece) {
    const std::size_t skipped = std::min(offset, piece.size());
    const std::size_t count = std::min(piece.size() - skipped, to.size());
    offset -= skipped;
    if (count != 0) std::memcpy(to.data(), piece.data() + skipped, count);
    to = to.subspan(count);
  });
}

/// What a message is too short for stays as in a new `Part`.
template <class Part>
[[nodiscard]] Part read_part(const Message& message, std::size_t offset) noexcept {
  Part part;
  copy_out(message, offset, std::as_writable_bytes(std::span{&part, 1}));
  return part;
}

}  // namespace pollux::fabric
