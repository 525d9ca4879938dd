#include "client/submitter.hpp"

#include <utility>

#include <pollux/detail/cursor.hpp>

#include <pollux/sender.hpp>

#include "base/bytes.hpp"

namespace pollux::client {
namespace {

using channel::Note;
using channel::Request;
using channel::Target;
using detail::PackedLength;

/// Keeps a long burst from filling the ring.
constexpr std::size_t kMostUnflushed = channel::RingMemory::kCapacity / 2;

constexpr std::size_t packed_size(std::size_t size) noexcept { return sizeof(PackedLength) + size; }

constexpr bool is_noted(const SendOptions& options) noexcept {
  return options.tag != 0 || options.notify || options.confirm;
}

/// Returns how many it packed, and where they end.
std::pair<std::size_t, std::byte*> pack_while_fitting(std::byte* to, const std::byte* limit,
                                                      std::span<const Bytes> messages) noexcept {
  std::size_t count = 0;
  for (const Bytes message : messages) {
    if (packed_size(message.size()) > static_cast<std::size_t>(limit - to)) break;
    to = pack_message(to, message);
    ++count;
  }
  return {count, to};
}

}  // namespace

Submitter::Submitter(Attachment attachment, channel::Outbox& outbox, bool polled)
    : ring_{outbox.shared().ring},
      signals_{attachment.channel->signals()},
      frame_payload_{attachment.channel->facts().frame_payload},
      runs_inline_{attachment.driver->runs_inline()},
      polled_{polled},
      mode_{attachment.channel->facts().options.mode},
      ledger_{*attachment.channel, outbox, *attachment.driver},
      attachment_{std::move(attachment)},
      outbox_{outbox} {}

inline bool Submitter::send_ahead(const Peer& peer, Bytes bytes) noexcept {
  channel::Driver& driver = *attachment_.driver;
  if (!driver.is_hurried()) return false;
  Ledger::Entry* const entry = ledger_.latest_if_clear(peer.address());
  if (entry == nullptr || !driver.send_ahead(outbox_, target_for(*entry, peer, 1), bytes))
    return false;
  ledger_.charge(*entry, channel::cost_of(packed_size(bytes.size())));
  return true;
}

inline bool Submitter::send_in_wave(const Peer& peer, Bytes bytes) noexcept {
  channel::Driver& driver = *attachment_.driver;
  if (!driver.wave().gathers()) return false;
  Ledger::Entry* const entry = ledger_.entry_for(peer.address());
  if (entry == nullptr || !ledger_.is_clear(*entry) || !Ledger::is_idle(*entry) ||
      !driver.gather(outbox_, ring_.head(), target_for(*entry, peer, 1), bytes))
    return false;
  ledger_.charge(*entry, channel::cost_of(packed_size(bytes.size())));
  // Another thread may have ended the wave meanwhile.
  if (!driver.wave().gathers()) [[unlikely]]
    driver.transmit();
  return true;
}

Status Submitter::offer(const Peer& peer, Bytes bytes) noexcept {
  const std::size_t payload = packed_size(bytes.size());
  if (payload > frame_payload_) [[unlikely]]
    return offer_large(peer, {.copied = {&bytes, 1}}, {});
  if (runs_inline_ && (send_ahead(peer, bytes) || send_in_wave(peer, bytes))) return Status::ok;
  flush_unless_fits(payload);
  const Draft record = draft(peer, sizeof(Target) + payload);
  if (record.status == Status::ok) [[likely]] {
    publish(record, Request::packed, peer, pack_message(record.body + sizeof(Target), bytes),
            payload, channel::cost_of(payload));
  }
  return record.status;
}

Status Submitter::offer(const Peer& peer, std::span<const Bytes> pieces,
                        const SendOptions& options) noexcept {
  if (pieces.size() == 1 && !is_noted(options)) return offer(peer, pieces.front());
  const std::size_t size = total_size(pieces);
  return packed_size(size) <= frame_payload_ ? offer_packed(peer, pieces, size, options)
                                             : offer_large(peer, {.copied = pieces}, options);
}

Status Submitter::offer_burst(const Peer& peer, std::span<const Bytes>& messages) noexcept {
  // Inline, the frames that a burst fills go to the port together, and the rest waits for more.
  bool at_once = false;
  bool filled = false;
  Status status = Status::ok;
  while (!messages.empty() && status == Status::ok) {
    const std::size_t first = packed_size(messages.front().size());
    if (first > frame_payload_) [[unlikely]] {
      status = offer(peer, messages.front());
      if (status == Status::ok) messages = messages.subspan(1);
      continue;
    }
    filled |= unflushed_ + first > frame_payload_;
    const std::size_t room = filled ? frame_payload_ : frame_payload_ - unflushed_;
    const Draft record = draft(peer, sizeof(Target) + room);
    status = record.status;
    if (status != Status::ok) break;
    std::byte* const start = record.body + sizeof(Target);
    const auto [count, end] = pack_while_fitting(start, start + room, messages);
    messages = messages.subspan(count);
    at_once |= leaves_at_once(*record.entry);
    if ((filled && messages.empty() && !at_once) || unflushed_ >= kMostUnflushed) flush();
    const auto payload = static_cast<std::size_t>(end - start);
    commit(record, Request::packed, peer, count, end, channel::cost_of(payload));
    if (runs_inline_) unflushed_ += payload;
  }
  if (at_once || unflushed_ >= frame_payload_) flush();
  return status;
}

Status Submitter::request(Request kind, const Peer& peer) noexcept {
  const Address address = peer.address();
  if (address.host == Ipv4::any || address.port == 0) return Status::invalid_peer;
  std::byte* const body = claim_patiently(sizeof(Target));
  if (body == nullptr) return Status::closed;
  new (body) Target{.host = address.host, .incarnation = peer.incarnation(), .port = address.port};
  publish_request(kind, sizeof(Target));
  return Status::ok;
}

std::byte* Submitter::claim_patiently(std::size_t size) noexcept {
  if (signals_.closed.load(std::memory_order_relaxed)) return nullptr;
  std::byte* body = ring_.claim(size);
  if (body != nullptr) return body;
  for (Waiter waiter{attachment_, kForever}; (body = ring_.claim(size)) == nullptr;) {
    if (signals_.closed.load(std::memory_order_relaxed)) break;
    static_cast<void>(waiter.step());
  }
  return body;
}

void Submitter::publish_request(Request kind, std::size_t size) noexcept {
  ring_.publish(kind, size);
  ledger_.rouse_engine();
  if (runs_inline_) attachment_.driver->flush(outbox_);
}

Status Submitter::offer_packed(const Peer& peer, std::span<const Bytes> pieces, std::size_t size,
                               const SendOptions& options) noexcept {
  const bool noted = is_noted(options);
  const std::size_t payload = packed_size(size);
  flush_unless_fits(payload);
  const Draft record = draft(peer, sizeof(Target) + (noted ? sizeof(Note) : 0) + payload);
  if (record.status != Status::ok) return record.status;
  std::byte* end = record.body + sizeof(Target);
  if (noted) end = store(end, note_of(options, true));
  end = gather(store(end, static_cast<PackedLength>(size)), pieces);
  publish(record, noted ? Request::noted : Request::packed, peer, end, payload,
          channel::cost_of(payload));
  return Status::ok;
}

[[gnu::noinline]] void Submitter::note_blocked(const Peer& peer) noexcept {
  if (Ledger::Entry* const entry = polled_ ? ledger_.entry_for(peer.address()) : nullptr) {
    ledger_.block(*entry, peer);
  }
  if (std::exchange(blocked_at_, position()) != position()) idle_.worked();
  idle_.found_nothing(*attachment_.host);
}

}  // namespace pollux::client

// The public calls are here so that the offers above are inlined into them.
namespace pollux {

[[gnu::flatten]] Status Sender::try_send(const Peer& peer, Bytes bytes) noexcept {
  return submitter_->once(peer, [&] { return submitter_->offer(peer, bytes); });
}

Status Sender::try_send(const Peer& peer, Bytes bytes, const SendOptions& options) noexcept {
  return try_send(peer, {&bytes, 1}, options);
}

Status Sender::try_send(const Peer& peer, std::span<const Bytes> pieces,
                        const SendOptions& options) noexcept {
  return submitter_->once(peer, [&] { return submitter_->offer(peer, pieces, options); });
}

Status Sender::send(const Peer& peer, Bytes bytes, const SendOptions& options) noexcept {
  return send(peer, {&bytes, 1}, options);
}

Status Sender::send(const Peer& peer, std::span<const Bytes> pieces,
                    const SendOptions& options) noexcept {
  return submitter_->patiently(options.timeout,
                               [&] { return submitter_->offer(peer, pieces, options); });
}

std::size_t Sender::send_burst(const Peer& peer, std::span<const Bytes> messages) noexcept {
  std::span<const Bytes> rest = messages;
  const Status status = submitter_->once(peer, [&] { return submitter_->offer_burst(peer, rest); });
  // A count cannot report a failure, so the next `try_send` still must.
  if (status == Status::peer_failed) [[unlikely]]
    submitter_->ledger().keep_unreported(peer.address());
  return messages.size() - rest.size();
}

void Sender::flush() noexcept { submitter_->flush_all(); }

}  // namespace pollux
