#include "transport/peer_table.hpp"

#include "transport/mailbox.hpp"

namespace pollux::transport {
namespace {

constexpr int kRetirementsPerTurn = 64;

}  // namespace

PeerRecord* PeerTable::add(Mailbox& mailbox, const net::Route& route) noexcept {
  if (records_.full() || (mailbox.peers_left != nullptr && *mailbox.peers_left == 0))
    return nullptr;
  if (mailbox.peers_left != nullptr) --*mailbox.peers_left;
  PeerRecord* const peer = records_.create(mailbox, route);
  index_.insert(*peer);
  mailbox.peers.push_back(*peer);
  tally_.add(Counter::peers_created);
  return peer;
}

void PeerTable::rest(PeerRecord& peer, Instant now) noexcept {
  if (peer.receiver != nullptr || peer.flow_sender != nullptr || peer.plain_sender != nullptr) {
    return;
  }
  if (peer.inbound.opener == Incarnation::any && peer.outbound.acceptor == Incarnation::any &&
      peer.failure.id == FailureId::none) {
    destroy(peer);
    return;
  }
  peer.idle_since = now;
  peer.idle.unlink();
  idle_.push_back(peer);
}

void PeerTable::destroy(PeerRecord& peer) noexcept {
  if (peer.mailbox.peers_left != nullptr) ++*peer.mailbox.peers_left;
  index_.erase(peer);
  latest_ = nullptr;
  records_.destroy(&peer);
  tally_.add(Counter::peers_retired);
}

bool PeerTable::retire(Instant now) noexcept {
  int count = 0;
  for (; count < kRetirementsPerTurn && next_retirement() <= now; ++count) destroy(idle_.front());
  return count != 0;
}

}  // namespace pollux::transport
