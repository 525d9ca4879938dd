#include "engine/intake.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "engine/endings.hpp"

namespace pollux::engine {
namespace {

using channel::Request;

/// Bounds a turn against a thread that writes as fast as we read.
constexpr int kRecordsPerLook = 256;
constexpr std::uint32_t kTurnsUntilCold = 4096;
constexpr std::size_t kColdPerTurn = 8;

}  // namespace

channel::Outbox& Intake::add(channel::Channel& channel, transport::Mailbox& mailbox) {
  if (free_ids_.empty()) {
    free_ids_.reserve(2 * sources_.size() + 1);  // So that `remove` cannot fail.
    sources_.emplace_back();
    free_ids_.push_back(static_cast<std::uint32_t>(sources_.size() - 1));
  }
  const auto index = static_cast<std::uint32_t>(channel.outboxes().size());
  channel::Outbox& outbox = channel.add_outbox(free_ids_.back());
  sources_[outbox.id()] = std::make_unique<Source>(
      Source{channel::RingReader<Request>{outbox.shared().ring}, mailbox, index});
  free_ids_.pop_back();
  return outbox;
}

void Intake::remove(channel::Channel& channel) noexcept {
  for (const auto& outbox : channel.outboxes()) {
    sources_[outbox->id()].reset();
    free_ids_.push_back(outbox->id());
  }
}

bool Intake::take_some() noexcept {
  bool any = false;
  std::size_t hot = 0;
  for (auto at = hot_.begin(); at != hot_.end(); ++hot) {
    Source& source = *at++;
    if (source.ring.peek()) {
      any |= drain(source);
    } else if (++source.idle_turns == kTurnsUntilCold) {
      source.hot.unlink();
    }
  }
  for (std::size_t look = std::min(kColdPerTurn, sources_.size() - hot); look != 0; --look) {
    if (++rotation_ >= sources_.size()) rotation_ = 0;
    if (Source* const source = sources_[rotation_].get();
        source != nullptr && source->ring.peek()) {
      any |= drain(*source);
    }
  }
  return any;
}

bool Intake::take_all() noexcept {
  bool any = false;
  for (const auto& source : sources_) {
    if (source && source->ring.peek()) any |= drain(*source);
  }
  return any;
}

[[gnu::always_inline]] inline void Intake::apply(Source& source, const Record& record) noexcept {
  const auto target = load<channel::Target>(record.body.data());
  Bytes rest = record.body.subspan(sizeof target);
  transport::Submission submission{.peer = target.peer(),
                                   .origin = origin_of(source.index, target.account),
                                   .seen = target.seen,
                                   .messages = target.messages};
  bool copied = true;
  if (record.kind != Request::packed) [[unlikely]] {
    if (record.kind == Request::watch) return transport_.watch(source.mailbox, target.peer());
    if (record.kind == Request::unwatch) return transport_.unwatch(source.mailbox, target.peer());
    const auto note = load<channel::Note>(rest.data());
    rest = rest.subspan(sizeof note);
    submission.label = {.tag = note.tag, .notify = note.notify};
    submission.confirm = note.confirm;
    copied = note.copied;
  }
  if (record.kind == Request::buffer) {
    const auto block = load<channel::Block>(rest.data());
    submission.large = block.bytes();
    submission.block = block.memory;
    submission.cost = channel::cost_of(block.size);
    if (copied) tally_.add(Counter::bytes_copied, block.size);
  } else {
    submission.packed = rest;
    submission.cost = channel::cost_of(rest.size());
    // Into the ring, and from there into a parcel.
    tally_.add(Counter::bytes_copied,
               2 * (rest.size() - target.messages * sizeof(detail::PackedLength)));
  }
  tally_.add(Counter::messages_sent, target.messages);
  transport_.submit(source.mailbox, submission);
}

bool Intake::drain(Source& source) noexcept {
  int count = 0;
  for (; count < kRecordsPerLook && !transport_.parcels().full(); ++count) {
    const Record record = source.ring.peek();
    if (!record) break;
    apply(source, record);
    source.ring.advance(record);
  }
  if (count == 0) return false;
  source.ring.release();
  source.idle_turns = 0;
  if (!source.hot.is_linked()) hot_.push_back(source);
  return true;
}

}  // namespace pollux::engine
