#include "engine/endpoint.hpp"

#include <algorithm>
#include <utility>

namespace pollux::engine {

using bulk::Transfer;
using transport::Landing;

static_assert(sizeof(Endpoint) <= transport::Mailbox::kWarmBytes);

Endpoint::Endpoint(std::shared_ptr<channel::Channel> channel,
                   std::shared_ptr<channel::Tenant> tenant, Shared& shared,
                   Unsettled& unsettled) noexcept
    : Mailbox{channel->facts().options, channel->facts().incarnation, shared.reserve},
      tenant_{std::move(tenant)},
      channel_{std::move(channel)},
      shared_{shared},
      all_unsettled_{unsettled},
      inbox_{*channel_, *this, shared, !tenant_},
      placement_{*this, inbox_, shared},
      endings_{*channel_, inbox_, shared} {
  if (tenant_) {
    census_.all = &tenant_->share->parcels;
    peers_left = &tenant_->share->peers_left;
  }
  shared.transport.bind(*this);
}

Endpoint::~Endpoint() {
  if (member_) shared_.groups->expel(member_->get());
  shared_.transport.unbind(*this);
  channel_->refuse_sends();
}

void Endpoint::make_member(std::unique_ptr<Member> member) noexcept {
  member_ = std::move(member);
  accepts_peers = false;
}

Survey::Endpoint Endpoint::survey() const noexcept {
  return {.port = options.port,
          .mode = options.mode,
          .in_group = member_ != nullptr,
          .process = tenant_ ? tenant_->process : 0,
          .user = tenant_ ? tenant_->user : 0,
          .messages_sent = sent_,
          .messages_received = inbox_.received(),
          .unread_bytes = budget.unread()};
}

bool Endpoint::stop_serving() noexcept {
  serving_ = false;
  return std::ranges::none_of(peers, bulk::RemoteMemory::owes_reply);
}

bool Endpoint::settle() noexcept {
  const bool freed = inbox_.reclaim();
  const bool told = endings_.pump();
  const bool moved = inbox_.pump() || told || freed;
  if (freed) shared_.transport.on_room(*this);
  // Peers, or our own endings, are held up by what is unread.
  const bool must_poll = endings_.wait_for_reader() ||
                         (!inbox_.is_settled() && (budget.credit() == 0 || !starved.empty()));
  if (std::exchange(must_poll_, must_poll) != must_poll) {
    signals_.must_poll.store(must_poll, std::memory_order_relaxed);
  }
  const bool backlog = inbox_.has_backlog() || endings_.wait_for_reader();
  if (std::exchange(backlog_, backlog) != backlog) {
    signals_.backlog.store(backlog, std::memory_order_relaxed);
    inbox_.bell().touch();
  }
  follow();
  return moved;
}

bool Endpoint::deliver(const transport::Delivery& delivery, pmd::Packet& packet) noexcept {
  if (!inbox_.add_copy(delivery)) return deliver_slowly(delivery, packet);
  inbox_.count_received(delivery.messages);
  return true;
}

[[gnu::noinline]] bool Endpoint::deliver_slowly(const transport::Delivery& delivery,
                                                pmd::Packet& packet) noexcept {
  if (!inbox_.lend(delivery, packet)) return false;
  inbox_.count_received(delivery.messages);
  follow();
  return true;
}

Landing* Endpoint::begin(transport::PeerRecord& peer, const transport::Offer& offer) noexcept {
  if (offer.remote != nullptr && !shared_.remote.may_begin(peer, *offer.remote, serving_))
    return nullptr;
  Transfer& transfer = *shared_.transfers.create(offer);
  if (offer.remote != nullptr) {
    transfer.head = *offer.remote;
    shared_.remote.begin(peer, transfer);
  } else if (!placement_.begin(transfer)) {
    shared_.transfers.destroy(&transfer);
    return nullptr;
  }
  if (offer.size >= bulk::Grants::kSmallestScheduled) shared_.grants.add(transfer);
  return &transfer;
}

[[gnu::noinline]] void Endpoint::complete(transport::PeerRecord& peer, Landing& landing) noexcept {
  auto& transfer = static_cast<Transfer&>(landing);
  if (transfer.kind == Transfer::Kind::remote) {
    shared_.remote.complete(peer, transfer);
  } else {
    placement_.complete(Peer{peer.route.address(), peer.inbound.opener}, transfer);
    follow();
  }
  finish(transfer);
}

void Endpoint::abandon(Landing& landing) noexcept {
  auto& transfer = static_cast<Transfer&>(landing);
  if (transfer.kind != Transfer::Kind::remote) placement_.abandon(transfer);
  finish(transfer);
}

void Endpoint::finish(Transfer& transfer) noexcept {
  if (transfer.scheduled) shared_.grants.remove(transfer);
  shared_.transfers.destroy(&transfer);
}

std::uint32_t Endpoint::grant(Landing& landing, transport::Task& receiver) noexcept {
  return shared_.grants.grant(static_cast<Transfer&>(landing), receiver);
}

void Endpoint::notify(const Event& event) noexcept {
  inbox_.notify(event);
  follow();
}

void Endpoint::expect(const transport::Receipt& receipt) noexcept { add(receipt); }

void Endpoint::end(transport::Parcel& parcel, std::size_t window_bytes) noexcept {
  endings_.add(parcel, window_bytes);
  follow();
}

}  // namespace pollux::engine
