#pragma once

#include <cstddef>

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

  /// The bytes have no particular alignment.
  [[nodiscard]] Bytes bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size(); }

  /// The incarnation that sent it: a reply never reaches whoever takes the address afterwards.
  [[nodiscard]] Peer peer() const noexcept { return peer_; }

  /// The bytes, to own. Copies only what lay in frames; otherwise the view now points into the
  /// result. Throws `Error` when memory has run out.
  [[nodiscard]] Buffer keep() const;

 private:
  friend struct detail::Cursor;

  Message(Bytes bytes, Peer peer, detail::Storage* storage) noexcept
      : bytes_{bytes}, peer_{peer}, storage_{storage} {}

  Bytes bytes_;
  Peer peer_;
  detail::Storage* storage_ = nullptr;
};

}  // namespace pollux
