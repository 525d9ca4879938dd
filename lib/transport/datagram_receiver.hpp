#pragma once

#include <cstdint>

#include "transport/context.hpp"
#include "transport/mailbox.hpp"

namespace pollux::transport {

/// Receives the frames that belong to no flow. It keeps nothing for a peer: only the frames of one
/// burst share an acknowledgement.
class DatagramReceiver {
 public:
  explicit DatagramReceiver(Context& context) noexcept : context_{context} {}

  /// For `unreliable` and `datagram` frames.
  void on_data(Mailbox& mailbox, const net::Datagram& datagram, const Frame& frame,
               pmd::Packet& packet) noexcept;
  void on_probe(Mailbox& mailbox, const net::Route& route, const Header& header,
                Instant stamp) noexcept;

  /// Call it after each burst.
  void flush() noexcept {
    if (header_.ack_token != Token::none) send_ack();
  }

 private:
  /// Makes the pending acknowledgement one that can speak of `header`'s frame.
  void begin_ack(const Mailbox& mailbox, const net::Route& route, const Header& header) noexcept;
  void send_ack() noexcept;

  Context& context_;
  net::Route route_;
  Header header_;
  AckBody body_;
  std::uint64_t arrived_ = 0;
};

}  // namespace pollux::transport
