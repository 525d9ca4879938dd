#include "transport/transport.hpp"

#include "base/modes.hpp"
#include "transport/datagram_sender.hpp"
#include "transport/flow_sender.hpp"
#include "transport/receiver.hpp"
#include "transport/unreliable_sender.hpp"

namespace pollux::transport {

inline FlowSender& Transport::flow_sender_of(PeerRecord& peer) noexcept {
  if (peer.flow_sender == nullptr) [[unlikely]] {
    peer.flow_sender = context_.start_task<FlowSender>(peer);
  }
  return *peer.flow_sender;
}

inline Sender& Transport::sender_for(PeerRecord& peer, const Submission& submission) noexcept {
  const Mode mode = peer.mailbox.options.mode;
  if (keeps_state(mode)) [[likely]]
    return flow_sender_of(peer);
  // Putting a message together, or seeing it taken, needs a receiver that remembers.
  if (submission.large != nullptr || (mode == Mode::at_least_once && submission.confirm)) {
    return flow_sender_of(peer);
  }
  if (peer.plain_sender == nullptr) [[unlikely]] {
    if (mode == Mode::unreliable) {
      peer.plain_sender = context_.start_task<UnreliableSender>(peer);
    } else {
      peer.plain_sender = context_.start_task<DatagramSender>(peer);
    }
  }
  return *peer.plain_sender;
}

void Transport::submit(Mailbox& mailbox, const Submission& submission) noexcept {
  PeerRecord* const peer =
      context_.peers.find_or_add(mailbox, route_to(mailbox, submission.peer.address()));
  if (peer == nullptr) [[unlikely]] {
    refuse(mailbox, submission, Cause::too_many_peers, {mailbox.next_failure()});
  } else if (is_after(peer->failure.id, submission.seen) &&
             peer->failure.concerns(submission.peer.incarnation())) [[unlikely]] {
    refuse(mailbox, submission, Cause::earlier_failure, peer->failure);
  } else {
    sender_for(*peer, submission).enqueue(submission);
  }
}

inline FlowSender* Transport::flow_for(Mailbox& mailbox, const Peer& to, FailureId seen) noexcept {
  const PeerRecord* const peer = context_.peers.find(route_to(mailbox, to.address()));
  return peer != nullptr && !is_after(peer->failure.id, seen) ? peer->flow_sender : nullptr;
}

bool Transport::try_send_ahead(Mailbox& mailbox, const Submission& submission) noexcept {
  if (!keeps_state(mailbox.options.mode) && !submission.remote) return false;
  FlowSender* const flow = flow_for(mailbox, submission.peer, submission.seen);
  return flow != nullptr && flow->try_send_ahead(submission);
}

bool Transport::try_gather(Mailbox& mailbox, const LoneMessage& message) noexcept {
  if (!keeps_state(mailbox.options.mode) || !gathering_.is_allowed(context_.now())) return false;
  FlowSender* const flow = flow_for(mailbox, message.peer, message.seen);
  if (flow == nullptr || !flow->try_gather(message)) return false;
  if (gathering_.add(context_.now()) || !context_.interface.has_room()) {
    gathering_.on_departure(context_.now());
    context_.interface.flush(context_.now());
  }
  return true;
}

FlowSender* Transport::try_send_in_rally(Mailbox& mailbox, const Peer& to, FailureId seen,
                                         Bytes message) noexcept {
  NextFrame& next = context_.next_frame;
  return next.packet && next.key == PeerRecord::key_of(route_to(mailbox, to.address())) &&
                 !is_after(next.flow->peer().failure.id, seen) && !context_.parcels.full() &&
                 !gathering_.holds_frames() &&
                 next.flow->try_send_in_rally(next, to.incarnation(), message)
             ? next.flow
             : nullptr;
}

void Transport::reply(PeerRecord& peer, const Submission& submission) noexcept {
  FlowSender& sender = flow_sender_of(peer);
  // Replies to a burst of requests are better sent as one.
  if (!is_hurried() || !sender.try_send_ahead(submission)) sender.enqueue(submission);
}

void Transport::refuse(Mailbox& mailbox, const Submission& submission, Cause cause,
                       const Failure& failure) noexcept {
  Parcel& parcel = context_.parcels.create(submission);
  parcel.cause = cause;
  parcel.failure = failure;
  mailbox.end(parcel, 0);
}

void Transport::watch(Mailbox& mailbox, const Peer& peer) noexcept {
  if (PeerRecord* const record =
          context_.peers.find_or_add(mailbox, route_to(mailbox, peer.address()))) {
    flow_sender_of(*record).watch(peer.incarnation());
  } else {
    mailbox.notify({.kind = Event::Kind::peer_dead, .cause = Cause::too_many_peers, .peer = peer});
  }
}

void Transport::unwatch(Mailbox& mailbox, const Peer& peer) noexcept {
  const PeerRecord* const record = context_.peers.find(route_to(mailbox, peer.address()));
  if (record != nullptr && record->flow_sender != nullptr) record->flow_sender->unwatch();
}

void Transport::survey(const Mailbox& mailbox, std::size_t& looks, Survey& survey) {
  for (const PeerRecord& peer : mailbox.peers) {
    if ((survey.partial = looks == 0)) return;
    --looks;
    if (peer.flow_sender != nullptr) survey.peers.push_back(peer.flow_sender->survey());
    if (peer.plain_sender != nullptr && mailbox.options.mode == Mode::at_least_once) {
      survey.peers.push_back(static_cast<const DatagramSender*>(peer.plain_sender)->survey());
    }
  }
}

void Transport::on_taken(Mailbox& mailbox, const Receipt& receipt) noexcept {
  const PeerRecord* const peer = context_.peers.find(route_to(mailbox, receipt.from));
  if (peer != nullptr && peer->inbound.token == receipt.token && peer->receiver != nullptr) {
    peer->receiver->on_taken(receipt.below);
  }
}

void Transport::stop_receiving(Mailbox& mailbox) noexcept {
  if (!std::exchange(mailbox.receiving, false)) return;
  for (PeerRecord& peer : mailbox.peers) acceptor_.close_inbound(peer);
}

void Transport::stop_sending(Mailbox& mailbox) noexcept {
  for (PeerRecord& peer : mailbox.peers) {
    if (peer.flow_sender != nullptr) peer.flow_sender->abort();
    if (peer.plain_sender != nullptr) peer.plain_sender->abort();
    context_.stop_task(peer.flow_sender);
    context_.stop_task(peer.plain_sender);
    peer.outbound = {};
  }
}

void Transport::unbind(Mailbox& mailbox) noexcept {
  stop_sending(mailbox);
  while (!mailbox.peers.empty()) {
    context_.stop_task(mailbox.peers.front().receiver);
    context_.peers.destroy(mailbox.peers.front());
  }
  acceptor_.mailbox_at(mailbox.options.port) = nullptr;
}

}  // namespace pollux::transport
