#pragma once

#include <algorithm>

#include "transport/reliable_sender.hpp"

namespace pollux::transport {

/// Mode `at-least-once`, for messages of one frame: a reliable sender with no handshake, whose
/// receiver keeps nothing and acknowledges each frame by itself.
class DatagramSender final : public ReliableSender<DatagramSender> {
 public:
  DatagramSender(Context& context, PeerRecord& peer) noexcept
      : ReliableSender{context, peer, context.parameters.plain_payload(), kFirstSeq},
        token_{context.secrets.draw_name<Token>()} {}

  [[nodiscard]] Token token() const noexcept { return token_; }

  void on_ack(Acknowledgement ack) noexcept;
  /// `seq` is the refused frame's.
  void on_reset(const ResetBody& reset, Seq seq) noexcept;

 private:
  friend class ReliableSender<DatagramSender>;

  [[nodiscard]] static bool prepare() noexcept { return true; }
  [[nodiscard]] static bool may_start(const Parcel& /*parcel*/) noexcept { return true; }
  [[nodiscard]] std::size_t frame_payload() const noexcept { return own_frame_payload_; }
  [[nodiscard]] Header header_for(const Flight& flight) const noexcept {
    Header header = Header::of(FrameType::datagram, token_, flight.seq);
    header.address(peer_.mailbox.incarnation, flight.segment.parcel->peer.incarnation());
    return header;
  }
  bool send_probe() noexcept;
  [[nodiscard]] static bool is_opening() noexcept { return false; }
  [[nodiscard]] static bool is_watching() noexcept { return false; }
  void on_silence() noexcept;
  void on_idle() noexcept;

  void take(const Acknowledgement& ack) noexcept;
  void give_up(Cause cause) noexcept;

  Token token_;
  bool port_missing_ = false;
  /// When the peer first acknowledged anything.
  Instant answered_at_ = kNever;
};

}  // namespace pollux::transport
