#include "engine/member.hpp"

#include "engine/endpoint.hpp"

namespace pollux::engine {

transport::Mailbox& Member::mailbox() noexcept { return endpoint_; }

void Member::number_from(std::uint64_t number, std::uint32_t messages) noexcept {
  if (std::exchange(next_number_, number + messages) != number)
    endpoint_.add(InboxItem::Numbering{number});
  endpoint_.inbox().count_received(messages);
}

bool Member::deliver(const transport::Delivery& delivery, std::uint64_t number,
                     const pmd::Packet& packet) noexcept {
  number_from(number, delivery.messages);
  if (endpoint_.inbox().add_copy(delivery)) return true;
  if (packet && endpoint_.inbox().lends() && endpoint_.budget.can_lend()) {
    endpoint_.budget.lend();
    endpoint_.add(InboxItem::Frame{delivery.from, delivery.packed, packet.share()});
    return true;
  }
  const bool stowed = endpoint_.inbox().stow(delivery);
  endpoint_.follow();
  return stowed;
}

std::span<std::byte> Member::take_block(std::size_t size) noexcept {
  return endpoint_.inbox().arena().take(size).memory;
}

void Member::give_block(std::span<std::byte> block) noexcept {
  endpoint_.inbox().arena().give(block);
}

void Member::deliver(const Peer& sender, std::uint64_t number, std::span<std::byte> block,
                     std::size_t size) noexcept {
  number_from(number, 1);
  endpoint_.budget.add_unread(block.size());
  endpoint_.add(InboxItem::Placed{sender, {block, size}, block.size()});
}

void Member::on_joined(const multicast::Rules& rules) noexcept {
  channel::Channel::GroupSignals& signals = endpoint_.channel().group_signals();
  signals.max_message.store(rules.max_message, std::memory_order_relaxed);
  signals.joined.store(true, std::memory_order_release);
}

void Member::on_barrier() noexcept {
  endpoint_.channel().group_signals().barriers.fetch_add(1, std::memory_order_release);
}

void Member::on_ended(Cause cause) noexcept {
  endpoint_.notify({.kind = Event::Kind::ended, .cause = cause, .peer = member_.peer()});
  endpoint_.channel().group_signals().ending.store(cause, std::memory_order_release);
  endpoint_.channel().refuse_sends();
}

}  // namespace pollux::engine
