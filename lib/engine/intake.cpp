#include "engine/intake.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <pollux/sender.hpp>

#include "base/bytes.hpp"
#include "base/memory_file.hpp"
#include "engine/customs.hpp"
#include "engine/endings.hpp"
#include "transport/flow_sender.hpp"

namespace pollux::engine {
namespace {

using channel::Request;

/// Bounds a turn against a thread that writes as fast as we read.
constexpr int kRecordsPerLook = 256;
constexpr std::uint32_t kTurnsUntilCold = 4096;
/// The more are looked at, the sooner each goes cold: thousands would make every turn slow.
constexpr std::size_t kHotPerCooling = 16;
/// Each look at a quiet outbox is a cache miss. So a turn takes one, or more if it would otherwise
/// take more turns than this to see all.
constexpr std::size_t kTurnsPerRotation = 256;
constexpr std::uint32_t kLooksPerAudit = 256;

/// A ring full of noise looks like an empty one, but for the word that only the engine writes.
[[gnu::noinline]] void audit(const Endpoint& endpoint, std::size_t outbox,
                             channel::RingPosition tail) noexcept {
  const channel::RingMemory& ring = endpoint.channel().outbox(outbox).shared().ring;
  if (endpoint.tenant() != nullptr &&
      ring.released.load(std::memory_order_relaxed) != tail - channel::RingMemory::kStart) {
    endpoint.tenant()->accuse_of("its shared memory has been overwritten");
  }
}

transport::RemoteHead head_for(const channel::Access& access, std::uint64_t tag,
                               std::uint64_t size) noexcept {
  using Kind = transport::RemoteHead::Kind;
  const auto key = std::to_underlying(access.key);
  switch (access.kind) {
    case channel::Access::Kind::get: return {key, access.offset, size, Kind::get};
    case channel::Access::Kind::fetch_add:
      return {key, access.offset, access.addend, Kind::fetch_add};
    case channel::Access::Kind::put: break;
  }
  return {key, access.offset, tag, Kind::put, {}, static_cast<std::uint8_t>(access.notice)};
}

}  // namespace

channel::Outbox& Intake::add(Endpoint& endpoint) {
  channel::Channel& channel = endpoint.channel();
  if (free_ids_.empty()) {
    free_ids_.reserve(2 * sources_.size() + 1);  // So that `remove` cannot fail.
    sources_.emplace_back();
    free_ids_.push_back(static_cast<std::uint32_t>(sources_.size() - 1));
  }
  const auto index = static_cast<std::uint32_t>(channel.outboxes().size());
  Descriptor file = endpoint.tenant() != nullptr ? make_memory_file(sizeof(channel::Outbox::Shared))
                                                 : Descriptor{};
  channel::Outbox& outbox = channel.add_outbox(free_ids_.back(), file);
  outbox.keep_file(std::move(file));
  sources_[outbox.id()] = std::make_unique<Source>(Source{
      channel::RingReader<Request>{outbox.shared().ring}, endpoint, endpoint.census(), index});
  free_ids_.pop_back();
  return outbox;
}

void Intake::remove(channel::Channel& channel) noexcept {
  for (const auto& outbox : channel.outboxes()) {
    // It may have been removed already, and its id given to another.
    std::unique_ptr<Source>& source = sources_[outbox->id()];
    if (!source || &source->endpoint.channel() != &channel) continue;
    source.reset();
    free_ids_.push_back(outbox->id());
  }
}

bool Intake::take_some() noexcept {
  bool any = false;
  std::size_t hot = 0;
  const auto cooling = static_cast<std::uint32_t>(1 + busy_ / kHotPerCooling);
  for (auto at = hot_.begin(); at != hot_.end(); ++hot) {
    Source& source = *at++;
    if (source.ring.peek()) {
      if (!any && try_send_in_rally(source)) return true;
      any |= drain_found(source, !any);
    } else if ((source.idle_turns += cooling) >= kTurnsUntilCold) {
      source.hot.unlink();
    }
  }
  busy_ = hot + std::exchange(flushed_, 0);
  for (std::size_t look = round_up(sources_.size() - hot, kTurnsPerRotation) / kTurnsPerRotation;
       look != 0; --look) {
    if (++rotation_ >= sources_.size()) rotation_ = 0;
    Source* const source = sources_[rotation_].get();
    if (source == nullptr) continue;
    if (source->ring.peek()) {
      any |= drain_found(*source, !any);
    } else if (!source->hot.is_linked() && ++source->idle_turns % kLooksPerAudit == 0) {
      audit(source->endpoint, source->index, source->ring.tail());
    }
  }
  return any;
}

bool Intake::take_all() noexcept {
  bool any = false;
  for (const auto& source : sources_) {
    if (source && source->ring.peek()) any |= drain_found(*source, !any);
  }
  return any;
}

void Intake::take_written() noexcept {
  for (const auto& source : sources_) {
    if (source) drain_written(*source);
  }
}

void Intake::drain_written(Source& source) noexcept {
  constexpr std::size_t kLooks = channel::RingMemory::kCapacity / kCacheLine / kRecordsPerLook;
  for (std::size_t look = 0; look < kLooks && drain(source); ++look) {
  }
}

[[gnu::always_inline]] inline transport::Submission Intake::submission_for(
    const Source& source, const channel::Target& target, Bytes packed) noexcept {
  return {.peer = target.peer(),
          .seen = target.seen,
          .origin = origin_of(source.index, target.account),
          .cost = channel::cost_of(packed.size()),
          .messages = target.messages,
          .packed = packed,
          .census = source.census};
}

[[gnu::always_inline]] inline transport::LoneMessage Intake::lone_message(
    const Source& source, const channel::Target& target, Bytes bytes) noexcept {
  return {.peer = target.peer(),
          .seen = target.seen,
          .origin = origin_of(source.index, target.account),
          .cost = channel::cost_of(sizeof(detail::PackedLength) + bytes.size()),
          .bytes = bytes,
          .census = source.census};
}

inline void Intake::count_lone(const Source& source, Bytes message) noexcept {
  source.endpoint.count_sent(1);
  // Into its parcel.
  tally_.add(Counter::bytes_copied, message.size());
}

[[gnu::flatten]] bool Intake::send_ahead(channel::Outbox& outbox, const channel::Target& target,
                                         Bytes message) noexcept {
  const Source& source = *sources_[outbox.id()];
  if (source.ring.peek()) return false;
  transport::FlowSender* const flow =
      transport_.try_send_in_rally(source.endpoint, target.peer(), target.seen, message);
  if (flow != nullptr) record_ahead(*flow, source, target, message);
  return flow != nullptr;
}

[[gnu::noinline]] void Intake::record_ahead(transport::FlowSender& flow, const Source& source,
                                            const channel::Target& target, Bytes message) noexcept {
  flow.record_rally_send(lone_message(source, target, message));
  count_lone(source, message);
}

[[gnu::flatten]] bool Intake::gather(channel::Outbox& outbox, channel::RingPosition written,
                                     const channel::Target& target, Bytes message) noexcept {
  const Source& source = note_flushed(outbox);
  if (source.ring.tail() != written || transport_.parcels().full()) return false;
  if (!transport_.try_gather(source.endpoint, lone_message(source, target, message))) return false;
  count_lone(source, message);
  return true;
}

inline Intake::Record Intake::read(Source& source) noexcept {
  const Record record = source.ring.peek();
  return record && source.census != nullptr ? inspect(source.endpoint, record) : record;
}

[[gnu::noinline]] Intake::Record Intake::inspect(const Endpoint& endpoint,
                                                 const Record& record) noexcept {
  channel::Tenant& tenant = *endpoint.tenant();
  // Its own library stays within these, unless its user's other clients are busy or it never polls.
  if (tenant.offence.load(std::memory_order_relaxed) != nullptr ||
      tenant.share->parcels >= channel::Share::kMaxParcels ||
      endpoint.budget.unread_events() > endpoint.options.receive_budget) {
    return {};
  }
  const char* offence = "a request in its ring is too long";
  if (record.body.size() <= inspected_.size()) {
    // The tenant may change the original at any time.
    copy_bytes(inspected_.data(), record.body);
    const Record copy{record.kind, record.end, Bytes{inspected_}.first(record.body.size())};
    offence = offence_in(copy.kind, copy.body, endpoint, shared_.regions);
    if (offence == nullptr) return copy;
  }
  tenant.accuse_of(offence);
  return {};
}

[[gnu::flatten]] bool Intake::try_send_in_rally(Source& source) noexcept {
  channel::RingReader<Request> rest = source.ring;
  const Record seen = rest.peek();
  rest.advance(seen);
  if (seen.kind != Request::packed || rest.peek()) return false;
  const Record record = read(source);
  if (!record || record.kind != Request::packed) return false;
  const auto target = load<channel::Target>(record.body.data());
  if (target.messages != 1) return false;
  rally_send_ = {&source, record,
                 transport_.try_send_in_rally(
                     source.endpoint, target.peer(), target.seen,
                     record.body.subspan(sizeof target + sizeof(detail::PackedLength)))};
  return is_hurried();
}

void Intake::finish_rally_send() noexcept {
  const auto [source, record, flow] = std::exchange(rally_send_, {});
  const auto target = load<channel::Target>(record.body.data());
  const Bytes message = record.body.subspan(sizeof target + sizeof(detail::PackedLength));
  record_ahead(*flow, *source, target, message);
  // Into the ring.
  tally_.add(Counter::bytes_copied, message.size());
  source->ring.advance(record);
  source->ring.release();
  source->idle_turns = 0;
}

[[gnu::always_inline]] inline void Intake::apply(Source& source, const Record& record,
                                                 bool alone) noexcept {
  const auto target = load<channel::Target>(record.body.data());
  Bytes rest = record.body.subspan(sizeof target);
  Endpoint& endpoint = source.endpoint;
  transport::Submission submission = submission_for(source, target, rest);
  if (record.kind != Request::packed) [[unlikely]] {
    if (record.kind == Request::watch) return transport_.watch(endpoint, target.peer());
    if (record.kind == Request::unwatch) return transport_.unwatch(endpoint, target.peer());
    if (record.kind == Request::barrier) return endpoint.member()->enter_barrier();
    if (record.kind == Request::post)
      return endpoint.post(endpoint.channel().arena().block_at(load<channel::Extent>(rest.data())));
    const auto note = load<channel::Note>(rest.data());
    rest = rest.subspan(sizeof note);
    submission.label = {.tag = note.tag, .notify = note.notify};
    submission.confirm = note.confirm;
    submission.remote = record.kind == Request::remote;
    if (record.kind != Request::noted)
      return apply_large(endpoint, submission, rest, note.copied, alone);
    submission.packed = rest;
    submission.cost = channel::cost_of(rest.size());
  }
  submit(endpoint, submission, alone);
  // Into the ring, and from there into a parcel.
  tally_.add(Counter::bytes_copied,
             2 * (submission.packed.size() - submission.messages * sizeof(detail::PackedLength)));
}

void Intake::apply_large(Endpoint& endpoint, transport::Submission submission, Bytes rest,
                         bool copied, bool alone) noexcept {
  const channel::Arena& arena = endpoint.channel().arena();
  const channel::Block block = arena.block_at(load<channel::Extent>(rest.data()));
  rest = rest.subspan(sizeof(channel::Extent));
  if (copied) tally_.add(Counter::bytes_copied, block.size);
  channel::Access access{};
  if (submission.remote) {
    access = load<channel::Access>(rest.data());
    rest = rest.subspan(sizeof access);
  }
  const bool reads = access.kind == channel::Access::Kind::put;

  // The parcel's own bytes: a head for an operation, and then the pieces.
  std::array<std::byte, sizeof(transport::RemoteHead) + kMaxSlices * sizeof(transport::Piece)> room;
  std::byte* end = room.data() + (submission.remote ? sizeof(transport::RemoteHead) : 0);
  std::size_t size = block.size;
  bool all_open = true;
  for (; !rest.empty(); rest = rest.subspan(sizeof(channel::SliceName))) {
    const auto slice = load<channel::SliceName>(rest.data());
    size += slice.size;
    bulk::Region* const region = shared_.regions.find(slice.key);
    all_open &= region != nullptr;
    if (region != nullptr)
      end = store(end, bulk::Regions::use(*region, slice.offset, slice.size, reads));
  }
  if (submission.remote) store(room.data(), head_for(access, submission.label.tag, size));

  const transport::LargeContent content{block.memory, block.size, reads ? size : 0, 0,
                                        arena.is_lendable(block.memory.data())};
  submission.packed = {room.data(), end};
  submission.large = &content;
  submission.cost = submission.remote ? channel::cost_of(access, size) : channel::cost_of(size);
  if (all_open) {
    submit(endpoint, submission, alone);
  } else {
    transport_.refuse(endpoint, submission, Cause::region_closed, {});
    endpoint.count_sent(1);
  }
}

bool Intake::drain(Source& source, bool first) noexcept {
  int count = 0;
  for (; count < kRecordsPerLook && !transport_.parcels().full(); ++count) {
    const Record record = read(source);
    if (!record) break;
    source.ring.advance(record);
    apply(source, record, first && count == 0 && !source.ring.peek());
  }
  if (count == 0) return false;
  source.ring.release();
  source.endpoint.inbox().bell().touch();
  return true;
}

bool Intake::drain_found(Source& source, bool first) noexcept {
  if (!drain(source, first)) return false;
  source.idle_turns = 0;
  if (!source.hot.is_linked()) hot_.push_back(source);
  return true;
}

}  // namespace pollux::engine
