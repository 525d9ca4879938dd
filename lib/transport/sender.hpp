#pragma once

#include <cstddef>

#include "transport/context.hpp"
#include "transport/mailbox.hpp"
#include "transport/send_queue.hpp"

namespace pollux::transport {

/// What every mode's sending end has: a queue of parcels, a way to the peer, and their endings.
class Sender : public Task {
 public:
  /// `frame_payload` is how far it packs.
  Sender(Context& context, PeerRecord& peer, std::size_t frame_payload) noexcept
      : context_{context},
        peer_{peer},
        active_at_{context.now()},
        own_frame_payload_{static_cast<std::uint16_t>(frame_payload)} {}

  [[nodiscard]] const PeerRecord& peer() const noexcept { return peer_; }

  void enqueue(const Submission& submission) noexcept {
    Queue<Parcel>& waiting_parcels = queue_.waiting();
    if (waiting_parcels.empty() ||
        !context_.parcels.pack(waiting_parcels.back(), submission, own_frame_payload_)) {
      waiting_parcels.push_back(make_parcel(submission));
    }
    context_.scheduler.wake(*this);
  }

  /// Ends every send, for the endpoint is closing. The sender must be destroyed next.
  void abort() noexcept { fail_all(Cause::closed, Incarnation::any); }

 protected:
  /// For a `Submission` or a `LoneMessage`.
  [[nodiscard]] Parcel& make_parcel(const auto& sends) noexcept {
    Parcel& parcel = context_.parcels.create(sends);
    parcel.opening = openings_;
    if (parcel.kind == Parcel::Kind::reply) ++replies_;
    return parcel;
  }

  /// Whether the peer's MAC address is known. If not, asks, and wakes this when there is news.
  [[nodiscard]] bool resolve() noexcept { return peer_.resolved || look_up(); }
  /// The peer may have come back with another MAC address.
  void resolve_again() noexcept;

  /// `packet` is fresh from the interface. Only a first transmission may `lend`: a copy lets the
  /// memory go back to the application as soon as any is acknowledged.
  void send(pmd::Packet&& packet, const Header& header, const Segment& segment,
            bool lend) noexcept {
    std::byte* const body = segment.write_head(header.write(net::Interface::payload_of(packet)));
    if (lend && segment.parcel->is_large() && attach(packet, body, segment)) {
      context_.interface.send(peer_.route, std::move(packet));
      return;
    }
    context_.interface.send(peer_.route, std::move(packet), segment.copy_payload(body));
    context_.tally.add(Counter::bytes_copied, segment.payload_size());
  }

  /// The same for a narrow path. False, with nothing sent, if the frame fits it.
  [[nodiscard]] bool send_in_fragments(const pmd::Packet& scratch, Header header,
                                       const Segment& segment) noexcept;

  void end(Parcel& parcel, std::size_t window_bytes) noexcept {
    if (parcel.kind == Parcel::Kind::reply) --replies_;
    peer_.mailbox.end(parcel, window_bytes);
  }

  /// Fails the waiting parcels that `chosen` picks. Says whether any were the application's.
  template <class Predicate>
  bool fail_waiting(Cause cause, const Failure& failure, Predicate chosen) noexcept {
    bool any = false;
    queue_.waiting().remove_and_dispose_if(
        chosen, [&](Parcel* parcel) { any |= fail(*parcel, cause, failure); });
    return any;
  }
  /// Fails all that has begun to leave, and all that could leave a gap. Likewise.
  bool fail_all(Cause cause, Incarnation incarnation) noexcept;
  bool fail(Parcel& parcel, Cause cause, const Failure& failure) noexcept;

  /// For an idle sender's `expire`. Destroys it, if it has lingered long enough.
  template <class T>
  void linger(T*& slot) noexcept {
    Context& context = context_;
    PeerRecord& peer = peer_;
    if (context.now() < active_at_ + kLinger) {
      context.expire_after(*this, active_at_ + kLinger);
      return;
    }
    context.stop_task(slot);
    context.peers.rest(peer, context.now());
  }

  Context& context_;
  PeerRecord& peer_;
  SendQueue queue_;
  Instant active_at_;
  /// How many times it has asked for a flow.
  std::uint32_t openings_ = 0;
  /// Replies that it holds for the peer's requests.
  std::uint32_t replies_ = 0;
  std::uint16_t own_frame_payload_;

 private:
  [[nodiscard]] bool look_up() noexcept;
  /// Makes the payload further segments of `packet`, which ends at `body`. False if it must be
  /// copied.
  [[nodiscard]] bool attach(pmd::Packet& packet, std::byte* body, const Segment& segment) noexcept;
};

}  // namespace pollux::transport
