#include "engine/endpoint.hpp"

#include <utility>

namespace pollux::engine {

using transport::Landing;
using Room = transport::ReceiveBudget::Room;

Endpoint::Endpoint(std::shared_ptr<channel::Channel> channel, transport::PortReserve& reserve,
                   Inbox::Shared& shared, Unsettled& unsettled) noexcept
    : Mailbox{channel->facts().options, shared.transport.secrets().draw_name<Incarnation>(),
              reserve},
      channel_{std::move(channel)},
      shared_{shared},
      all_unsettled_{unsettled},
      inbox_{*channel_, *this, shared},
      endings_{*channel_, inbox_, shared} {
  shared.transport.bind(*this);
}

Endpoint::~Endpoint() {
  shared_.transport.unbind(*this);
  channel_->signals().closed.store(true, std::memory_order_relaxed);
  channel_->signals().alarms.fetch_add(1, std::memory_order_release);
}

bool Endpoint::settle() noexcept {
  const bool freed = inbox_.reclaim();
  const bool told = endings_.pump();
  const bool moved = inbox_.pump() || told || freed;
  if (freed) shared_.transport.on_room(*this);
  // Peers, or our own endings, are held up by what is unread.
  const bool must_poll = !endings_.is_settled() ||
                         (!inbox_.is_settled() && (budget.credit() == 0 || !starved.empty()));
  if (std::exchange(must_poll_, must_poll) != must_poll) {
    channel_->signals().must_poll.store(must_poll, std::memory_order_relaxed);
  }
  follow();
  return moved;
}

bool Endpoint::deliver(const transport::Delivery& delivery, pmd::Packet& packet) noexcept {
  if (!inbox_.add(delivery, packet)) return false;
  shared_.tally.add(Counter::messages_received, delivery.messages);
  follow();
  return true;
}

std::optional<Landing> Endpoint::reserve(std::size_t size) noexcept {
  const Room room = budget.room_for(size);
  if (room == Room::none) return std::nullopt;
  const channel::Block block = channel_->arena().take(size);
  if (block.memory.empty()) return std::nullopt;
  budget.begin_placing(room, size);
  return Landing{block.memory, size, room};
}

void Endpoint::complete(const Peer& from, const Landing& landing) noexcept {
  budget.end_placing(landing.room, landing.size);
  budget.add_unread(landing.size);
  shared_.tally.add(Counter::messages_received);
  inbox_.add(InboxItem::Placed{from, {landing.block, landing.size}});
  follow();
}

void Endpoint::abandon(const Landing& landing) noexcept {
  budget.end_placing(landing.room, landing.size);
  channel_->arena().give(landing.block);
  shared_.transport.on_room(*this);
}

void Endpoint::notify(const Event& event) noexcept {
  inbox_.add(event);
  follow();
}

void Endpoint::expect(const transport::Receipt& receipt) noexcept {
  inbox_.add(receipt);
  follow();
}

void Endpoint::end(transport::Parcel& parcel, std::size_t window_bytes) noexcept {
  endings_.add(parcel, window_bytes);
  follow();
}

}  // namespace pollux::engine
