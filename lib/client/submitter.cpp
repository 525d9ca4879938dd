#include "client/submitter.hpp"

#include <string>

#include <pollux/detail/cursor.hpp>
#include <pollux/error.hpp>
#include <pollux/sender.hpp>

#include "base/bytes.hpp"

namespace pollux::client {
namespace {

using channel::Block;
using channel::Note;
using channel::Request;
using channel::Target;
using detail::PackedLength;

constexpr std::size_t kBlockRecord = sizeof(Target) + sizeof(Note) + sizeof(Block);

/// A smaller buffer is copied: that is quicker than lending it, and lets it share a frame.
constexpr std::size_t kSmallestLent = 512;

constexpr std::size_t packed_size(std::size_t size) noexcept { return sizeof(PackedLength) + size; }

std::byte* pack(std::byte* to, Bytes message) noexcept {
  return copy_bytes(store(to, static_cast<PackedLength>(message.size())), message);
}

std::byte* gather(std::byte* to, std::span<const Bytes> pieces) noexcept {
  for (const Bytes piece : pieces) to = copy_bytes(to, piece);
  return to;
}

Note note_of(const SendOptions& options, bool copied) noexcept {
  return {options.tag, options.notify || options.confirm, options.confirm, copied};
}

}  // namespace

Submitter::Submitter(Attachment attachment, channel::Outbox& outbox)
    : ring_{outbox.shared().ring},
      signals_{attachment.channel->signals()},
      frame_payload_{attachment.channel->facts().frame_payload},
      runs_inline_{attachment.driver->runs_inline()},
      mode_{attachment.channel->facts().options.mode},
      ledger_{*attachment.channel, outbox},
      attachment_{std::move(attachment)},
      outbox_{outbox} {}

[[gnu::always_inline]] inline Submitter::Draft Submitter::draft(const Peer& peer,
                                                                std::size_t body_size) noexcept {
  const Address address = peer.address();
  if (address.host == Ipv4::any || address.port == 0) [[unlikely]]
    return {Status::invalid_peer};
  Ledger::Entry* const entry = ledger_.entry_for(address);
  if (entry == nullptr) [[unlikely]]
    return {Status::no_memory};
  const Status status = ledger_.admit(*entry, peer.incarnation());
  if (status != Status::ok) [[unlikely]]
    return {status};
  std::byte* const body = ring_.claim(body_size);
  if (body == nullptr) [[unlikely]]
    return {Status::would_block};
  return {Status::ok, entry, body};
}

[[gnu::always_inline]] inline void Submitter::publish(const Draft& draft, Request kind,
                                                      const Peer& peer, std::size_t messages,
                                                      const std::byte* end,
                                                      std::size_t payload) noexcept {
  const bool leaves_at_once = runs_inline_ && Ledger::is_idle(*draft.entry);
  new (draft.body) Target{peer.address().host, peer.incarnation(),
                          draft.entry->id,     signals_.seen.load(std::memory_order_relaxed),
                          peer.address().port, static_cast<std::uint16_t>(messages)};
  ledger_.charge(*draft.entry, channel::cost_of(payload));
  ring_.publish(kind, static_cast<std::size_t>(end - draft.body));
  if (!runs_inline_) return;
  unflushed_ += payload;
  if (leaves_at_once || unflushed_ >= frame_payload_) flush();
}

Status Submitter::offer(const Peer& peer, Bytes bytes) noexcept {
  const std::size_t payload = packed_size(bytes.size());
  if (payload > frame_payload_) [[unlikely]]
    return offer_copy(peer, {&bytes, 1}, bytes.size(), {});
  flush_unless_fits(payload);
  const Draft record = draft(peer, sizeof(Target) + payload);
  if (record.status == Status::ok) [[likely]] {
    publish(record, Request::packed, peer, 1, pack(record.body + sizeof(Target), bytes), payload);
  }
  return record.status;
}

Status Submitter::offer(const Peer& peer, std::span<const Bytes> pieces,
                        const SendOptions& options) noexcept {
  std::size_t size = 0;
  for (const Bytes piece : pieces) size += piece.size();
  return packed_size(size) <= frame_payload_ ? offer_packed(peer, pieces, size, options)
                                             : offer_copy(peer, pieces, size, options);
}

Status Submitter::offer(const Peer& peer, Buffer& buffer, const SendOptions& options) noexcept {
  const bool without_handshake = mode_ == Mode::unreliable || mode_ == Mode::at_least_once;
  const bool lendable =
      attachment_.channel->arena().owns(buffer) && mode_ != Mode::unreliable &&
      packed_size(buffer.size()) > (without_handshake ? frame_payload_ : kSmallestLent);
  if (!lendable) {
    const Bytes bytes = buffer.bytes();
    const Status status = offer(peer, {&bytes, 1}, options);
    if (status == Status::ok) buffer = {};
    return status;
  }
  const Draft record = draft(peer, kBlockRecord);
  if (record.status == Status::ok) {
    publish_block(record, peer, note_of(options, false), channel::Arena::unwrap(std::move(buffer)));
  }
  return record.status;
}

Status Submitter::offer_burst(const Peer& peer, std::span<const Bytes>& messages) noexcept {
  while (!messages.empty()) {
    const std::size_t first = packed_size(messages.front().size());
    if (first > frame_payload_) [[unlikely]] {
      if (const Status status = offer(peer, messages.front()); status != Status::ok) return status;
      messages = messages.subspan(1);
      continue;
    }
    flush_unless_fits(first);
    const std::size_t room = frame_payload_ - unflushed_;
    const Draft record = draft(peer, sizeof(Target) + room);
    if (record.status != Status::ok) return record.status;
    std::byte* const start = record.body + sizeof(Target);
    std::byte* end = start;
    std::size_t count = 0;
    for (const Bytes message : messages) {
      if (packed_size(message.size()) > static_cast<std::size_t>(start + room - end)) break;
      end = pack(end, message);
      ++count;
    }
    publish(record, Request::packed, peer, count, end, static_cast<std::size_t>(end - start));
    messages = messages.subspan(count);
  }
  return Status::ok;
}

Status Submitter::request(Request kind, const Peer& peer) noexcept {
  const Address address = peer.address();
  if (address.host == Ipv4::any || address.port == 0) return Status::invalid_peer;
  if (signals_.closed.load(std::memory_order_relaxed)) return Status::closed;
  std::byte* body = nullptr;
  // The engine always drains the ring, so this is short.
  for (Waiter waiter{attachment_, kForever}; (body = ring_.claim(sizeof(Target))) == nullptr;) {
    static_cast<void>(waiter.step());
  }
  new (body) Target{.host = address.host, .incarnation = peer.incarnation(), .port = address.port};
  ring_.publish(kind, sizeof(Target));
  if (runs_inline_) attachment_.driver->flush(outbox_);
  return Status::ok;
}

Status Submitter::offer_packed(const Peer& peer, std::span<const Bytes> pieces, std::size_t size,
                               const SendOptions& options) noexcept {
  const bool noted = options.tag != 0 || options.notify || options.confirm;
  const std::size_t payload = packed_size(size);
  flush_unless_fits(payload);
  const Draft record = draft(peer, sizeof(Target) + (noted ? sizeof(Note) : 0) + payload);
  if (record.status != Status::ok) return record.status;
  std::byte* end = record.body + sizeof(Target);
  if (noted) end = store(end, note_of(options, true));
  end = gather(store(end, static_cast<PackedLength>(size)), pieces);
  publish(record, noted ? Request::noted : Request::packed, peer, 1, end, payload);
  return Status::ok;
}

Status Submitter::offer_copy(const Peer& peer, std::span<const Bytes> pieces, std::size_t size,
                             const SendOptions& options) noexcept {
  if (mode_ == Mode::unreliable) return Status::too_large;
  const Draft record = draft(peer, kBlockRecord);
  if (record.status != Status::ok) return record.status;
  const Block block = attachment_.channel->arena().take(size);
  if (block.memory.empty()) return Status::no_memory;
  gather(block.memory.data(), pieces);
  publish_block(record, peer, note_of(options, true), block);
  return Status::ok;
}

void Submitter::publish_block(const Draft& draft, const Peer& peer, const Note& note,
                              const Block& block) noexcept {
  publish(draft, Request::buffer, peer, 1, store(store(draft.body + sizeof(Target), note), block),
          block.size);
}

void Submitter::note_blocked(const Peer& peer) noexcept {
  if (Ledger::Entry* const entry = ledger_.entry_for(peer.address())) ledger_.block(*entry, peer);
  if (std::exchange(blocked_at_, position()) != position()) idle_.worked();
  idle_.found_nothing(*attachment_.host);
}

Buffer Submitter::allocate(std::size_t size) const {
  channel::Arena& arena = attachment_.channel->arena();
  const Block block = arena.take(size);
  if (block.memory.empty()) {
    throw Error{"no room for a buffer of " + std::to_string(size) +
                " bytes: ask for less, or destroy buffers that are no longer needed"};
  }
  return arena.wrap(block);
}

}  // namespace pollux::client

// The public calls are here so that the offers above are inlined into them.
namespace pollux {

Status Sender::try_send(const Peer& peer, Bytes bytes) noexcept {
  return submitter_->once(peer, [&] { return submitter_->offer(peer, bytes); });
}

Status Sender::try_send(const Peer& peer, Bytes bytes, const SendOptions& options) noexcept {
  return try_send(peer, {&bytes, 1}, options);
}

Status Sender::try_send(const Peer& peer, std::span<const Bytes> pieces,
                        const SendOptions& options) noexcept {
  return submitter_->once(peer, [&] { return submitter_->offer(peer, pieces, options); });
}

Status Sender::try_send(const Peer& peer, Buffer&& buffer, const SendOptions& options) noexcept {
  return submitter_->once(peer, [&] { return submitter_->offer(peer, buffer, options); });
}

Status Sender::send(const Peer& peer, Bytes bytes, const SendOptions& options) noexcept {
  return send(peer, {&bytes, 1}, options);
}

Status Sender::send(const Peer& peer, std::span<const Bytes> pieces,
                    const SendOptions& options) noexcept {
  return submitter_->patiently(options.timeout,
                               [&] { return submitter_->offer(peer, pieces, options); });
}

Status Sender::send(const Peer& peer, Buffer&& buffer, const SendOptions& options) noexcept {
  return submitter_->patiently(options.timeout,
                               [&] { return submitter_->offer(peer, buffer, options); });
}

std::size_t Sender::send_burst(const Peer& peer, std::span<const Bytes> messages) noexcept {
  std::span<const Bytes> rest = messages;
  const Status status = submitter_->once(peer, [&] { return submitter_->offer_burst(peer, rest); });
  // A count cannot report a failure, so the next `try_send` still must.
  if (status == Status::peer_failed) [[unlikely]]
    submitter_->ledger().keep_unreported(peer.address());
  return messages.size() - rest.size();
}

void Sender::flush() noexcept { submitter_->flush(); }

Buffer Sender::allocate(std::size_t size) { return submitter_->allocate(size); }

}  // namespace pollux
