#include "bulk/remote_memory.hpp"

#include <array>
#include <atomic>
#include <utility>

#include "transport/flow_sender.hpp"

namespace pollux::bulk {
namespace {

using transport::Parcel;
using transport::PeerRecord;
using transport::Piece;
using transport::RemoteHead;
using Kind = RemoteHead::Kind;

/// More than a thread's largest share lets it ask for, so only a faulty peer is held back by it.
constexpr std::uint32_t kMaxRepliesOwed = 1U << 18U;

Cause cause_of(RemoteHead::Fault fault) noexcept {
  constexpr std::array kCauses{Cause::none,       Cause::wrong_key, Cause::out_of_range,
                               Cause::misaligned, Cause::no_right,  Cause::region_closed};
  return kCauses[std::to_underlying(fault)];
}

Parcel* request_for(const PeerRecord& peer, const RemoteHead& reply) noexcept {
  return peer.flow_sender != nullptr ? peer.flow_sender->request_for(reply) : nullptr;
}

bool is_get(const Parcel& parcel) noexcept {
  return parcel.is_remote() && parcel.remote().kind == Kind::get && !parcel.pieces().empty();
}

}  // namespace

bool RemoteMemory::may_begin(const PeerRecord& peer, const RemoteHead& head,
                             bool serving) const noexcept {
  if (head.kind == Kind::reply) return true;
  if (!serving) return false;
  // A notice is a message to the application, which must not pile up without bound.
  if (head.notice != 0 && peer.mailbox.budget.credit() == 0) return false;
  return transport_.parcels().has_room_for_reply() &&
         (peer.flow_sender == nullptr || peer.flow_sender->replies() < kMaxRepliesOwed);
}

bool RemoteMemory::owes_reply(const PeerRecord& peer) noexcept {
  return peer.flow_sender != nullptr && peer.flow_sender->replies() != 0;
}

void RemoteMemory::begin(PeerRecord& peer, Transfer& transfer) const noexcept {
  RemoteHead& head = transfer.head;
  if (head.kind != Kind::reply) {
    head.fault = Fault::none;
    if (head.kind != Kind::put) return;
    if (Region* const region = check(peer, head, transfer.size, Rights::write)) {
      Regions::start_writing(transfer, *region, head.offset);
    }
    return;
  }
  transfer.request = request_for(peer, head);
  if (transfer.request == nullptr || !is_get(*transfer.request) || head.fault != Fault::none)
    return;
  const Piece& into = transfer.request->pieces().front();
  if (transfer.size != into.size) {
    head.fault = Fault::out_of_range;
  } else if (Region& region = Regions::region_of(into); region.open) {
    Regions::start_writing(transfer, region, into.offset);
  } else {
    head.fault = Fault::closed;
  }
}

void RemoteMemory::complete(PeerRecord& peer, Transfer& transfer) noexcept {
  Regions::stop_writing(transfer);
  RemoteHead& head = transfer.head;
  if (head.kind == Kind::reply) {
    take_reply(peer, transfer);
  } else if (head.kind == Kind::get) {
    Region* const region = check(peer, head, head.value, Rights::read);
    const Piece data =
        region != nullptr ? Regions::use(*region, head.offset, head.value, true) : Piece{};
    reply(peer, transfer, 0, region != nullptr ? &data : nullptr);
  } else if (head.kind == Kind::fetch_add) {
    std::uint64_t before = 0;
    if (const Region* const region = check(peer, head, sizeof before, Rights::atomic)) {
      before =
          std::atomic_ref{*reinterpret_cast<std::uint64_t*>(region->at(head.offset))}.fetch_add(
              head.value);
    }
    reply(peer, transfer, before, nullptr);
  } else {
    if (head.notice != 0 && head.fault == Fault::none) {
      peer.mailbox.notify({.kind = Event::Kind::written,
                           .peer = Peer{peer.route.address(), peer.inbound.opener},
                           .tag = head.value,
                           .key = RegionKey{head.key},
                           .offset = head.offset,
                           .size = transfer.size});
    }
    reply(peer, transfer, 0, nullptr);
  }
}

void RemoteMemory::stop_filling(const Parcel& parcel) noexcept {
  if (parcel.kind != Parcel::Kind::request || !is_get(parcel)) return;
  for (Transfer& transfer : Regions::region_of(parcel.pieces().front()).writers) {
    if (transfer.request != &parcel) continue;
    transfer.request = nullptr;
    Regions::stop_writing(transfer);
    return;
  }
}

Region* RemoteMemory::check(const PeerRecord& peer, RemoteHead& head, std::uint64_t size,
                            Rights needed) const noexcept {
  Region* const region = regions_.find(RegionKey{head.key});
  if (region == nullptr || region->owner != peer.mailbox.incarnation) {
    head.fault = Fault::wrong_key;
  } else if ((region->rights | needed) != region->rights) {
    head.fault = Fault::no_right;
  } else if (head.offset > region->size || size > region->size - head.offset) {
    head.fault = Fault::out_of_range;
  } else if (needed == Rights::atomic &&
             reinterpret_cast<std::uintptr_t>(region->at(head.offset)) % size != 0) {
    head.fault = Fault::misaligned;
  }
  return head.fault == Fault::none ? region : nullptr;
}

void RemoteMemory::reply(PeerRecord& peer, const Transfer& request, std::uint64_t value,
                         const Piece* data) noexcept {
  struct Description {
    RemoteHead head;
    Piece piece;
  };
  const Description description{{.key = std::to_underlying(peer.inbound.token),
                                 .offset = request.first.value(),
                                 .value = value,
                                 .kind = Kind::reply,
                                 .fault = request.head.fault},
                                data != nullptr ? *data : Piece{}};
  const transport::LargeContent content{.size = description.piece.size};
  transport_.reply(peer,
                   {.peer = Peer{peer.route.address(), peer.inbound.opener},
                    .packed = std::as_bytes(std::span{&description, 1})
                                  .first(data != nullptr ? sizeof description : sizeof(RemoteHead)),
                    .large = &content,
                    .remote = true});
}

void RemoteMemory::take_reply(PeerRecord& peer, const Transfer& transfer) noexcept {
  // The request may have failed while its reply was arriving.
  Parcel* const request = request_for(peer, transfer.head);
  if (request == nullptr || request != transfer.request) return;
  request->remote().value = transfer.head.value;
  request->cause = cause_of(transfer.head.fault);
  if (request->cause != Cause::none) request->confirm = false;
  // Only a region that closed under it may have been touched.
  if (request->cause != Cause::none && request->cause != Cause::region_closed)
    request->exposure = 0;
  peer.flow_sender->on_answered(*request);
}

}  // namespace pollux::bulk
