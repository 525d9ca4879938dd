#include "engine/endings.hpp"

#include <atomic>

namespace pollux::engine {
namespace {

using transport::Parcel;

/// Only the engine writes these.
void increase(std::atomic<std::uint64_t>& value, std::uint64_t amount) noexcept {
  value.store(value.load(std::memory_order_relaxed) + amount, std::memory_order_release);
}

Event event_of(const Parcel& parcel) noexcept {
  if (parcel.cause == Cause::none) {
    return {.kind = Event::Kind::completed,
            .peer = parcel.peer,
            .value = parcel.is_remote() ? parcel.remote().value : 0};
  }
  return {.kind = Event::Kind::failed,
          .status = parcel.exposure == 0 ? Status::not_sent : Status::outcome_unknown,
          .cause = parcel.cause,
          .peer = parcel.peer};
}

}  // namespace

Endings::~Endings() {
  while (!unreported_.empty()) release(take_front(unreported_));
}

void Endings::add(Parcel& parcel, std::size_t window_bytes) noexcept {
  const bool is_reply = parcel.kind == Parcel::Kind::reply;
  if (!is_reply) {
    // One window in flight, and half of one queued for when it grows.
    account_of(parcel).extra_share.store(window_bytes + window_bytes / 2,
                                         std::memory_order_relaxed);
  }
  if (parcel.cause == Cause::none && !parcel.urgent) [[likely]] {
    release(parcel);
    return;
  }
  if (parcel.cause != Cause::none) note_failure(parcel);
  unreported_.push_back(parcel);
  pump();
}

void Endings::note_failure(Parcel& parcel) noexcept {
  // A frame that has yet to leave would carry whatever the application wrote there next.
  if (parcel.lent) loans_ = shared_.transport.loans().ticket();
  bulk::RemoteMemory::stop_filling(parcel);
  if (parcel.kind == Parcel::Kind::reply) parcel.messages = 0;
  shared_.tally.add(Counter::messages_failed, parcel.messages);
  if (parcel.failure.id == FailureId::none) return;
  // Sends learn of it here, so a full ring cannot hide it.
  account_of(parcel).failure.store(parcel.failure, std::memory_order_relaxed);
  channel_.signals().alarms.fetch_add(1, std::memory_order_release);
}

bool Endings::pump() noexcept {
  if (loans_ && !shared_.transport.loans().are_back(*loans_)) return false;
  loans_.reset();
  bool any = false;
  for (; !unreported_.empty() && (muted_ || report(unreported_.front())); any = true) {
    next_message_ = next_label_ = 0;
    // A client that outlives its eviction must not take an ending that it never heard for success.
    if (muted_) unreported_.front().cost = 0;
    release(take_front(unreported_));
  }
  return any;
}

bool Endings::report(const Parcel& parcel) noexcept {
  const bool failed = parcel.cause != Cause::none;
  while (next_message_ < parcel.messages) {
    const transport::Label label = next_label_ < parcel.labels
                                       ? parcel.label(next_label_)
                                       : transport::Label{.index = parcel.messages};
    const bool labelled = label.index == next_message_;
    channel::Happening happening{event_of(parcel), parcel.failure.id};
    if (labelled) {
      happening.event.tag = label.tag;
    } else {
      happening.repeats = label.index - next_message_;
    }
    if ((failed || (labelled && label.notify)) && !inbox_.report(happening)) return false;
    next_message_ = static_cast<std::uint16_t>(next_message_ + happening.repeats);
    if (labelled) ++next_label_;
  }
  return true;
}

void Endings::release(Parcel& parcel) noexcept {
  if (parcel.is_large()) {
    if (!parcel.large.block.empty()) inbox_.arena().give(parcel.large.block);
    for (const transport::Piece& piece : parcel.pieces()) shared_.regions.drop(piece);
  }
  if (parcel.kind != Parcel::Kind::reply) {
    increase(account_of(parcel).released, parcel.cost);
    increase(outbox_of(parcel).released, parcel.cost);
    inbox_.bell().touch();
  }
  shared_.transport.parcels().destroy(parcel);
}

}  // namespace pollux::engine
