#include "engine/member.hpp"

#include "engine/endpoint.hpp"

namespace pollux::engine {

transport::Mailbox& Member::mailbox() noexcept { return endpoint_; }

void Member::number_from(std::uint64_t number, std::uint32_t messages) noexcept {
  if (std::exchange(next_number_, number + messages) != number)
    endpoint_.add(InboxItem::Numbering{number});
  shared_.tally.add(Counter::messages_received, messages);
}

bool Member::deliver(const transport::Delivery& delivery, std::uint64_t number,
                     const pmd::Packet& packet) noexcept {
  number_from(number, delivery.messages);
  if (endpoint_.inbox().add_copy(delivery)) return true;
  const Peer& sender = delivery.from;
  const Bytes packed = delivery.packed;
  if (packet && endpoint_.budget.can_lend()) {
    endpoint_.budget.lend();
    endpoint_.add(InboxItem::Frame{sender, packed, packet.share()});
    return true;
  }
  const channel::Block copy = shared_.arena->take(packed.size());
  if (copy.memory.empty()) return false;
  copy_bytes(copy.memory.data(), packed);
  shared_.tally.add(Counter::bytes_copied,
                    packed.size() - delivery.messages * sizeof(detail::PackedLength));
  endpoint_.budget.add_unread(InboxItem::Copied::charge_for(copy));
  endpoint_.add(InboxItem::Copied{sender, copy});
  return true;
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
  endpoint_.refuse_sends();
}

}  // namespace pollux::engine
