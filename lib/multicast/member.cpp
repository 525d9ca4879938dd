#include "multicast/member.hpp"

namespace pollux::multicast {
namespace {

/// Past the budget, room for the events of many full views.
constexpr std::size_t kRoomForEvents = std::size_t{16} << 20U;

}  // namespace

Member::Member(Context& context, Application& client, std::string_view group_name, Ipv4 owner_host,
               const MemberOptions& options) noexcept
    : application{client},
      name{group_name, context.depot.memory()},
      owner{owner_host},
      join_deadline{deadline_after(context.scheduler.read_clock(), options.timeout)},
      context_{context},
      own_messages_{options.own_messages},
      receptions_{context.depot.memory()} {}

void Member::submit(const transport::Submission& submission) noexcept {
  transport::ParcelStore& parcels = context_.parcels;
  if (refusal_ != Cause::none) [[unlikely]]
    return fail(parcels.create(submission));
  if (waiting.empty() || !parcels.pack(waiting.back(), submission, context_.cell_payload)) {
    waiting.push_back(parcels.create(submission));
  }
  if (stream != nullptr) context_.scheduler.wake(*stream);
}

void Member::enter_barrier() noexcept {
  in_barrier = true;
  if (barrier != nullptr) context_.scheduler.wake(*barrier);
}

bool Member::receive(const Peer& sender, const Cell& cell) noexcept {
  const Head& head = cell.head;
  if (head.kind == Kind::more) {
    place(sender, cell);
    return true;
  }
  if (!receptions_.empty()) forget(head.member);
  if (head.kind == Kind::packed) {
    return application.deliver({sender, cell.bytes(), cell.messages}, head.number,
                               cell.cargo->packet);
  }
  const std::span<std::byte> block = application.take_block(head.value);
  if (block.empty()) return false;
  receptions_[head.member] = {.block = block, .size = head.value, .number = head.number};
  place(sender, cell);
  return true;
}

void Member::place(const Peer& sender, const Cell& cell) noexcept {
  const auto found = receptions_.find(cell.head.member);
  // It joined, or began to skip, after the message's start.
  if (found == receptions_.end() || found->second.skipping) return;
  Reception& message = found->second;
  if (message.number != cell.head.number || cell.size > message.size - message.filled) {
    context_.tally.add(Counter::drop_group);
    return;
  }
  copy_bytes(message.block.data() + message.filled, cell.bytes());
  context_.tally.add(Counter::bytes_copied, cell.size);
  message.filled += cell.size;
  if (message.filled != message.size) return;
  application.deliver(sender, message.number, message.block, message.size);
  receptions_.erase(found);
}

void Member::skip(const Peer& sender, const Cell& cell) noexcept {
  if (std::exchange(receptions_[cell.head.member].skipping, true)) return;
  application.mailbox().notify(
      {.kind = Event::Kind::gap, .peer = sender, .value = cell.head.number});
}

void Member::forget(MemberId sender) noexcept {
  const auto found = receptions_.find(sender);
  if (found == receptions_.end()) return;
  if (!found->second.block.empty()) application.give_block(found->second.block);
  receptions_.erase(found);
}

bool Member::tell(const Event& event) noexcept {
  transport::Mailbox& mailbox = application.mailbox();
  mailbox.notify(event);
  return mailbox.budget.unread_events() < kRoomForEvents;
}

void Member::fail(transport::Parcel& parcel) noexcept {
  parcel.cause = refusal_;
  application.mailbox().end(parcel, 0);
}

void Member::end(Cause cause) noexcept {
  if (std::exchange(state, State::ended) == State::ended) return;
  hook.unlink();
  stream = barrier = nullptr;
  refusal_ = cause;
  while (!waiting.empty()) fail(take_front(waiting));
  while (!receptions_.empty()) forget(receptions_.begin()->first);
  // Streams may have been waiting for its room.
  context_.scheduler.wake_all(application.mailbox().starved);
  application.on_ended(cause);
}

}  // namespace pollux::multicast
