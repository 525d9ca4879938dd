#include "engine/inbox.hpp"

#include <memory>

namespace pollux::engine {

using channel::Report;

Inbox::~Inbox() {
  while (!loans_.empty()) destroy(take_front(loans_));
  while (!backlog_.empty()) {
    if (const auto* const placed = std::get_if<InboxItem::Placed>(&backlog_.front().content)) {
      arena_.give(placed->block.memory);
    }
    destroy(take_front(backlog_));
  }
}

template <class... Parts>
bool Inbox::write(Report kind, const Parts&... parts) noexcept {
  constexpr std::size_t kSize = (sizeof parts + ...);
  std::byte* body = ring_.claim(kSize);
  if (body == nullptr) return false;
  ((body = channel::disclose(body, parts)), ...);
  publish(kind, kSize);
  return true;
}

bool Inbox::report(const channel::Happening& happening) noexcept {
  return write(Report::event, happening);
}

bool Inbox::lend(const transport::Delivery& delivery, pmd::Packet& packet) noexcept {
  if (!lends())
    return (delivery.forced || mailbox_.budget.unread() < mailbox_.options.receive_budget) &&
           stow(delivery);
  // The ring is this endpoint's alone, so others that hold the port's packets cannot starve it.
  if (!delivery.forced && !mailbox_.budget.can_lend())
    return delivery.packed.size() <= kLargestCopy && backlog_.empty() && copy(delivery);
  mailbox_.budget.lend();
  add(InboxItem::Frame{delivery.from, delivery.packed, std::move(packet)});
  return true;
}

bool Inbox::stow(const transport::Delivery& delivery) noexcept {
  const channel::Block copy = arena_.take(delivery.packed.size());
  if (copy.memory.empty()) return false;
  copy_bytes(copy.memory.data(), delivery.packed);
  count_copy(delivery);
  mailbox_.budget.add_unread(charge_for(copy));
  add(InboxItem::Copied{delivery.from, copy});
  return true;
}

bool Inbox::write(const InboxItem& item) noexcept {
  if (const auto* const frame = std::get_if<InboxItem::Frame>(&item.content)) {
    return write(Report::lent, frame->from, frame->packed);
  }
  if (const auto* const placed = std::get_if<InboxItem::Placed>(&item.content)) {
    return write(Report::placed, placed->from, arena_.extent_of(placed->block));
  }
  if (const auto* const scattered = std::get_if<InboxItem::Scattered>(&item.content)) {
    return write(Report::scattered, scattered->from, scattered->message);
  }
  if (const auto* const copied = std::get_if<InboxItem::Copied>(&item.content)) {
    return write(Report::copied, copied->from, arena_.extent_of(copied->block));
  }
  if (const auto* const numbering = std::get_if<InboxItem::Numbering>(&item.content)) {
    return write(Report::numbering, numbering->next);
  }
  if (const auto* const event = std::get_if<Event>(&item.content)) return report({*event});
  return true;
}

bool Inbox::pump() noexcept {
  bool any = false;
  for (; !backlog_.empty() && write(backlog_.front()); any = true) {
    InboxItem& item = take_front(backlog_);
    item.until = ring_.head();
    loans_.push_back(item);
  }
  return any;
}

bool Inbox::reclaim() noexcept {
  ring_.refresh();
  bool any = false;
  for (; !loans_.empty() && ring_.has_released(loans_.front().until); any = true) {
    InboxItem& item = take_front(loans_);
    if (const auto* const receipt = std::get_if<transport::Receipt>(&item.content)) {
      shared_.transport.on_taken(mailbox_, *receipt);
    }
    destroy(item);
  }
  return any;
}

void Inbox::destroy(InboxItem& item) noexcept {
  if (std::holds_alternative<InboxItem::Frame>(item.content)) {
    mailbox_.budget.unlend();
  } else if (const auto* const placed = std::get_if<InboxItem::Placed>(&item.content)) {
    mailbox_.budget.remove_unread(placed->charge);
  } else if (const auto* const scattered = std::get_if<InboxItem::Scattered>(&item.content)) {
    std::destroy_n(scattered->packets, scattered->message.pieces.size());
    mailbox_.budget.unlend(scattered->message.pieces.size());
    arena_.give(scattered->block);
  } else if (const auto* const copied = std::get_if<InboxItem::Copied>(&item.content)) {
    mailbox_.budget.remove_unread(charge_for(copied->block));
    arena_.give(copied->block.memory);
  } else if (std::holds_alternative<Event>(item.content)) {
    mailbox_.budget.remove_event(sizeof(InboxItem));
  }
  shared_.items.destroy(&item);
}

}  // namespace pollux::engine
