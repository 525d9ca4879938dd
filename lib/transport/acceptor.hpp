#pragma once

#include <cstdint>
#include <optional>

#include "base/mapping.hpp"
#include "transport/context.hpp"
#include "transport/mailbox.hpp"
#include "transport/receiver.hpp"

namespace pollux::transport {

/// Accepts flows into the open ports, ends them, and refuses frames that belong to none. No frame
/// without a cookie creates state.
class Acceptor : Pinned {
 public:
  explicit Acceptor(Context& context) : context_{context} {}

  /// The endpoint on a port, or null.
  [[nodiscard]] Mailbox*& mailbox_at(std::uint16_t port) noexcept {
    return mailboxes_.as<Mailbox*>()[port];
  }
  /// Null, once the frame has been refused, unless an endpoint is receiving on the port.
  [[nodiscard]] Mailbox* receiving_mailbox(const net::Route& route, const Frame& frame) noexcept;

  void on_open(const net::Route& route, const Frame& frame) noexcept;
  void on_start(const net::Route& route, const Frame& frame) noexcept;
  void refuse(const net::Route& route, const Frame& frame, Refusal why, Counter cause) noexcept;
  /// Ends the peer's flow to us, and tells it that the port has closed.
  void close_inbound(PeerRecord& peer) noexcept;

 private:
  void accept(PeerRecord& peer, Token token, const Greeting& greeting) noexcept;

  Context& context_;
  Mapping mailboxes_{(UINT16_MAX + 1) * sizeof(void*)};
};

/// Whether `token` names the flow that was accepted from `peer`.
[[nodiscard]] inline bool is_inbound(const PeerRecord* peer, Token token) noexcept {
  return peer != nullptr && token != Token::none && peer->inbound.token == token;
}

/// An accepted flow has one only while it is active.
[[nodiscard]] inline Receiver& receiver_of(Context& context, PeerRecord& peer) noexcept {
  if (peer.receiver == nullptr) [[unlikely]]
    peer.receiver = context.start_task<Receiver>(peer);
  return *peer.receiver;
}

/// Counts a frame that is too short for it.
template <class Body>
[[nodiscard]] std::optional<Body> read_body(Context& context, const Frame& frame) noexcept {
  const std::optional<Body> body = frame.read<Body>();
  if (!body) context.tally.add(Counter::drop_truncated);
  return body;
}

}  // namespace pollux::transport
