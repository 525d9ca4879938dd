#pragma once

#include <cstdint>
#include <optional>

#include "transport/receiver.hpp"
#include "transport/reliable_sender.hpp"

namespace pollux::transport {

/// Modes `ordered` and `unordered`: a reliable sender behind a handshake, which binds the flow to
/// one incarnation of the peer. The other modes use it for whatever needs the receiver to remember.
class FlowSender final : public ReliableSender<FlowSender> {
 public:
  FlowSender(Context& context, PeerRecord& peer) noexcept;
  ~FlowSender() override;

  [[nodiscard]] Token token() const noexcept { return token_; }

  /// False if it must be queued like any other.
  [[nodiscard, gnu::always_inline]] bool try_send_ahead(const Submission& submission) noexcept {
    const auto write = [&](std::byte* body) {
      std::byte* const end = copy_bytes(body, submission.packed);
      return submission.remote ? store(end, MessageHead{}) : end;
    };
    if (!submission.is_bare() || !takes_whole(submission.peer, submission.packed.size()) ||
        context_.interface.backed_up() ||
        !queue_ahead(submission.remote ? FrameType::remote : FrameType::packed, write))
      return false;
    // The bookkeeping is done while the frame is on its way.
    context_.interface.flush(context_.now());
    record_sent_ahead(submission);
    if (!submission.remote) prepare_next_frame(submission.packed.size());
    return true;
  }

  /// The same, but the frame stays in the interface's queue.
  [[nodiscard, gnu::always_inline]] bool try_gather(const LoneMessage& message) noexcept {
    if (!takes_whole(message.peer, message.packed_size()) ||
        !queue_ahead(FrameType::packed,
                     [&](std::byte* body) { return pack_message(body, message.bytes); }))
      return false;
    record_sent_ahead(message);
    return true;
  }

  /// Sends `message` in the frame that was made for it, if that is still right. `record_rally_send`
  /// must follow. The window and the credit are not asked again: at worst they are one frame stale.
  [[nodiscard, gnu::always_inline]] bool try_send_in_rally(NextFrame& next, Incarnation wanted,
                                                           Bytes message) noexcept {
    if (next.header.token != token_ || next.header.seq != next_ || !queue_.waiting().empty() ||
        peer_.receiver == nullptr || !peer_.receiver->agrees_with(next.header) ||
        !reaches(wanted) || !flights_.can_add()) {
      return false;
    }
    // The driver could not read bytes that were just written in small pieces without a stall.
    if (next.packet.size() != sizeof(LoneHead) + message.size()) [[unlikely]] {
      if (sizeof(PackedLength) + message.size() > frame_payload()) return false;
      LoneHead::resize(next.packet, message.size());
    }
    copy_bytes(next.packet.data() + sizeof(LoneHead), message);
    return context_.interface.transmit_addressed(next.packet);
  }
  void record_rally_send(const LoneMessage& message) noexcept;

  void on_cookie(const Greeting& cookie) noexcept;
  void on_ack(const Acknowledgement& ack) noexcept;
  void on_reset(const ResetBody& reset) noexcept;
  /// Another incarnation has been heard from at the peer's address.
  void on_rival() noexcept;

  /// Our request that a reply is for, if it is still waiting. Replies come in the requests' order.
  [[nodiscard]] Parcel* request_for(const RemoteHead& reply) noexcept;

  void on_answered(Parcel& request) noexcept;
  [[nodiscard]] std::uint32_t replies() const noexcept { return replies_; }

  void watch(Incarnation incarnation) noexcept;
  void unwatch() noexcept { watch_.reset(); }

 private:
  friend class ReliableSender<FlowSender>;

  enum class State : std::uint8_t {
    closed,
    opening,
    /// The cookie is on its way back, and data behind it.
    starting,
    open,
  };

  struct Watch {
    Incarnation incarnation;
    std::uint32_t opening;
  };

  [[nodiscard]] bool prepare() noexcept {
    return (state_ == State::open && !watch_) || prepare_slowly();
  }
  [[nodiscard]] bool may_start(Parcel& parcel) noexcept {
    return (reaches(parcel.peer.incarnation()) &&
            (parcel.kind != Parcel::Kind::large || parcel.large.size <= session_.max_message)) ||
           refuse(parcel);
  }
  [[nodiscard]] std::size_t frame_payload() const noexcept { return session_.frame_payload; }
  [[nodiscard, gnu::always_inline]] Header header_for(const Flight& flight) noexcept {
    Header header = Header::of(flight.segment.type, token_, flight.seq);
    if (peer_.receiver != nullptr) peer_.receiver->acknowledge(header);
    session_.last_sent = context_.now();
    // The answer to `start` may overtake a delayed one for these, which would then look lost.
    if (state_ == State::starting) [[unlikely]]
      header.flags |= flag::kAckNow;
    return header;
  }
  bool send_probe() noexcept;
  [[nodiscard]] bool is_opening() const noexcept { return state_ != State::open; }
  [[nodiscard]] bool is_watching() const noexcept { return watch_.has_value(); }
  void on_silence() noexcept;
  void on_idle() noexcept;

  [[nodiscard]] bool reaches(Incarnation wanted) const noexcept {
    return wanted == Incarnation::any || wanted == session_.acceptor;
  }
  [[nodiscard, gnu::always_inline]] bool takes_whole(const Peer& to,
                                                     std::size_t size) const noexcept {
    return state_ == State::open && reaches(to.incarnation()) && size <= frame_payload();
  }
  [[nodiscard]] bool prepare_slowly() noexcept;
  /// Guesses that the next message is as large as the last.
  void prepare_next_frame(std::size_t packed_size) noexcept;
  /// Deals with a parcel that cannot go on this flow. Always false.
  [[nodiscard]] bool refuse(Parcel& parcel) noexcept;
  void on_port_missing() noexcept;
  /// Ends what names an incarnation that this opening has shown to be gone.
  void drop_stale(Incarnation present, Cause cause) noexcept;
  void give_up(Cause cause) noexcept;
  /// The next `transmit` opens a new flow, if there is anything to send.
  void close() noexcept;

  OutboundSession& session_;
  Token token_ = Token::none;
  State state_ = State::closed;
  /// The host has answered that nothing is open on the port.
  bool port_missing_ = false;
  bool start_due_ = false;
  std::optional<Watch> watch_;
  Greeting cookie_;
};

}  // namespace pollux::transport
