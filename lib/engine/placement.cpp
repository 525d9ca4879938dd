#include "engine/placement.hpp"

#include <iterator>
#include <memory>

namespace pollux::engine {
namespace {

using bulk::Transfer;
using Room = transport::ReceiveBudget::Room;

constexpr std::size_t kMostPostedByTenant = 4096;

const channel::Block& block_of(const InboxItem& item) noexcept {
  return std::get_if<InboxItem::Placed>(&item.content)->block;
}

}  // namespace

Placement::~Placement() {
  while (!posted_.empty()) {
    inbox_.arena().give(block_of(posted_.front()).memory);
    shared_.items.destroy(&take_front(posted_));
  }
}

void Placement::post(const channel::Block& block) noexcept {
  // A tenant must not make the search through them long.
  if (!inbox_.lends() && posted_count_ >= kMostPostedByTenant)
    return inbox_.arena().give(block.memory);
  posted_.push_back(item_for(block));
  shared_.transport.on_room(mailbox_);
}

bool Placement::begin(Transfer& transfer) noexcept {
  return take_posted(transfer) || scatter(transfer) || allocate(transfer);
}

bool Placement::take_posted(Transfer& transfer) noexcept {
  for (auto before = posted_.before_begin(); std::next(before) != posted_.end(); ++before) {
    InboxItem& item = *std::next(before);
    const channel::Block block = block_of(item);
    if (block.size < transfer.size) continue;
    posted_.erase_after(before);
    --posted_count_;
    shared_.items.destroy(&item);
    transfer.kind = Transfer::Kind::posted;
    transfer.block = block.memory;
    transfer.capacity = block.size;
    transfer.memory = block.memory.data();
    return true;
  }
  return false;
}

bool Placement::scatter(Transfer& transfer) noexcept {
  // Until it is whole its frames count as held: as unread they could stop their own sender.
  if (mailbox_.options.receive != Receive::scattered ||
      transfer.size > mailbox_.options.max_scattered || !mailbox_.budget.can_lend() ||
      !mailbox_.budget.can_hold(transfer.frames)) {
    return false;
  }
  transfer.block =
      inbox_.arena().take(transfer.frames * (sizeof(Bytes) + sizeof(pmd::Packet))).memory;
  if (transfer.block.empty()) return false;
  transfer.kind = Transfer::Kind::scattered;
  transfer.pieces = reinterpret_cast<Bytes*>(transfer.block.data());
  transfer.packets = reinterpret_cast<pmd::Packet*>(transfer.pieces + transfer.frames);
  std::uninitialized_value_construct_n(transfer.packets, transfer.frames);
  mailbox_.budget.hold(transfer.frames);
  return true;
}

bool Placement::allocate(Transfer& transfer) noexcept {
  transfer.room = mailbox_.budget.room_for(transfer.size);
  if (transfer.room == Room::none) return false;
  transfer.block = inbox_.arena().take(transfer.size).memory;
  if (transfer.block.empty()) return false;
  transfer.kind = Transfer::Kind::allocated;
  transfer.memory = transfer.block.data();
  mailbox_.budget.begin_placing(transfer.room, transfer.size);
  return true;
}

void Placement::complete(const Peer& from, const Transfer& transfer) noexcept {
  transport::ReceiveBudget& budget = mailbox_.budget;
  inbox_.count_received(1);
  if (transfer.kind == Transfer::Kind::scattered) {
    budget.unhold(transfer.frames);
    budget.lend(transfer.frames);
    inbox_.add(InboxItem::Scattered{from,
                                    {{transfer.pieces, transfer.frames}, transfer.size},
                                    transfer.packets,
                                    transfer.block});
    return;
  }
  std::size_t charge = 0;
  if (transfer.kind == Transfer::Kind::allocated) {
    budget.end_placing(transfer.room, transfer.size);
    budget.add_unread(charge = transfer.size);
  }
  inbox_.add(InboxItem::Placed{from, {transfer.block, transfer.size}, charge});
}

void Placement::abandon(const Transfer& transfer) noexcept {
  if (transfer.kind == Transfer::Kind::posted) {
    posted_.push_front(item_for({transfer.block, transfer.capacity}));
  } else {
    if (transfer.kind == Transfer::Kind::scattered) {
      std::destroy_n(transfer.packets, transfer.frames);
      mailbox_.budget.unhold(transfer.frames);
    } else {
      mailbox_.budget.end_placing(transfer.room, transfer.size);
    }
    inbox_.arena().give(transfer.block);
  }
  shared_.transport.on_room(mailbox_);
}

InboxItem& Placement::item_for(const channel::Block& block) noexcept {
  ++posted_count_;
  return *shared_.items.create(std::in_place, InboxItem::Placed{{}, block});
}

}  // namespace pollux::engine
