#include "transport/unreliable_sender.hpp"

#include <algorithm>
#include <chrono>

namespace pollux::transport {
namespace {

constexpr Duration kFirstLook = std::chrono::milliseconds{2};
/// About how often a host is asked for before it is given up, so that loss alone never does that.
constexpr int kQuestionsPerTimeout = 64;

}  // namespace

UnreliableSender::UnreliableSender(Context& context, PeerRecord& peer) noexcept
    : Sender{context, peer, context.parameters.plain_payload()},
      interval_{kFirstLook},
      looked_at_{context.now()} {
  // No answer will ever show that the address is stale.
  resolve_again();
}

bool UnreliableSender::transmit() noexcept {
  if (!resolve()) return false;
  while (!queue_.empty()) {
    if (!context_.interface.has_room()) return true;
    pmd::Packet packet = context_.interface.allocate();
    if (!packet) return true;
    const Segment segment = queue_.next({}, own_frame_payload_);
    Header header = Header::of(FrameType::unreliable, Token::none);
    header.address(peer_.mailbox.incarnation, segment.parcel->peer.incarnation());
    send(std::move(packet), header, segment, false);
    end(take_front(queue_.cut()), 0);
  }
  return false;
}

void UnreliableSender::settle() noexcept {
  active_at_ = context_.now();
  context_.scheduler.expire_by(*this, looked_at_ + interval_);
}

void UnreliableSender::expire() noexcept {
  if (queue_.empty() && context_.now() >= active_at_ + kLinger) {
    linger(peer_.plain_sender);
    return;
  }
  unanswered_ = peer_.resolved ? Duration{} : unanswered_ + interval_;
  if (unanswered_ >= context_.parameters.peer_timeout) {
    unanswered_ = {};
    for (const Parcel& parcel : queue_.waiting()) {
      context_.tally.add(Counter::drop_no_host, parcel.messages);
    }
    fail_all(Cause::no_host, Incarnation::any);
  }
  resolve_again();
  if (!queue_.empty()) context_.scheduler.wake(*this);
  interval_ = std::min(2 * interval_, kLinger);
  if (!peer_.resolved) {
    interval_ = std::min(interval_, context_.parameters.peer_timeout / kQuestionsPerTimeout);
  }
  looked_at_ = context_.now();
  context_.scheduler.expire_by(*this, looked_at_ + interval_);
}

}  // namespace pollux::transport
