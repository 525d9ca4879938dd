#pragma once

#include <concepts>
#include <cstddef>
#include <span>

#include <pollux/address.hpp>
#include <pollux/buffer.hpp>

namespace pollux {

namespace detail {
struct Cursor;
struct Storage;
}  // namespace detail

/// A view of a received message, lent until the handler returns or the next receive call.
class Message {
 public:
  Message() = default;

  /// The bytes have no particular alignment. A scattered message is first copied together, and is
  /// empty here if there is no memory for that.
  [[nodiscard]] Bytes bytes() const noexcept {
    return data_ != nullptr ? Bytes{data_, size_} : gather();
  }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Calls `visit` with each contiguous piece, in order. It copies nothing.
  template <std::invocable<Bytes> Visit>
  void for_each_piece(Visit&& visit) const {
    if (data_ != nullptr) {
      visit(Bytes{data_, size_});
    } else {
      for (const Bytes piece : scattered()) visit(piece);
    }
  }

  /// The incarnation that sent it: a reply never reaches whoever takes the address afterwards.
  [[nodiscard]] Peer peer() const noexcept { return peer_; }

  /// The bytes, to own. Copies only what lay in frames; otherwise the view now points into the
  /// result. Throws `Error` when memory has run out.
  [[nodiscard]] Buffer keep() const;

 private:
  friend struct detail::Cursor;

  Message(const std::byte* data, std::size_t size, Peer peer, detail::Storage* storage) noexcept
      : data_{data}, size_{size}, peer_{peer}, storage_{storage} {}

  [[nodiscard]] std::span<const Bytes> scattered() const noexcept;
  [[nodiscard]] Bytes gather() const noexcept;

  /// Null if it is scattered.
  const std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  Peer peer_;
  detail::Storage* storage_ = nullptr;
};

}  // namespace pollux
