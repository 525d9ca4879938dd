#pragma once

#include <cstddef>

#include "transport/context.hpp"
#include "transport/mailbox.hpp"
#include "transport/send_queue.hpp"

namespace pollux::transport {

/// What every mode's sending end has: a queue of parcels, a way to the peer, and their endings.
class Sender : public Task {
 public:
  Sender(Context& context, PeerRecord& peer) noexcept
      : context_{context}, peer_{peer}, active_at_{context.now()} {}

  void enqueue(const Submission& submission) noexcept {
    Queue<Parcel>& waiting_parcels = queue_.waiting();
    if (waiting_parcels.empty() || !context_.parcels.pack(waiting_parcels.back(), submission)) {
      Parcel& parcel = context_.parcels.create(submission);
      parcel.opening = openings_;
      waiting_parcels.push_back(parcel);
    }
    context_.scheduler.wake(*this);
  }

  /// Ends every send, for the endpoint is closing. The sender must be destroyed next.
  void abort() noexcept { fail_all(Cause::closed, Incarnation::any); }

 protected:
  /// Whether the peer's MAC address is known. If not, asks, and wakes this when there is news.
  [[nodiscard]] bool resolve() noexcept { return peer_.resolved || look_up(); }
  /// The peer may have come back with another MAC address.
  void resolve_again() noexcept;

  /// `packet` is fresh from the interface.
  void send(pmd::Packet&& packet, const Header& header, const Segment& segment) noexcept {
    std::byte* const body = store(net::Interface::payload_of(packet), header);
    const std::byte* const end = copy_bytes(segment.write_head(body), segment.bytes());
    context_.interface.send(peer_.route, std::move(packet), end);
    context_.tally.add(Counter::bytes_copied, segment.payload_size());
  }

  /// Fails the waiting parcels that `chosen` picks. Says whether there were any.
  template <class Predicate>
  bool fail_waiting(Cause cause, const Failure& failure, Predicate chosen) noexcept {
    bool any = false;
    queue_.waiting().remove_and_dispose_if(chosen, [&](Parcel* parcel) {
      any = true;
      fail(*parcel, cause, failure);
    });
    return any;
  }
  /// Fails all that has begun to leave, and all that could leave a gap. Likewise.
  bool fail_all(Cause cause, Incarnation incarnation) noexcept;
  void fail(Parcel& parcel, Cause cause, const Failure& failure) noexcept;

  /// For an idle sender's `expire`. Destroys it, if it has lingered long enough.
  template <class T>
  void linger(T*& slot) noexcept {
    Context& context = context_;
    PeerRecord& peer = peer_;
    if (context.now() < active_at_ + kLinger) {
      context.scheduler.expire_by(*this, active_at_ + kLinger);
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

 private:
  [[nodiscard]] bool look_up() noexcept;
};

}  // namespace pollux::transport
