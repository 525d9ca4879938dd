// The sends whose bytes do not travel in the ring: buffers, slices, and remote memory.

#include <algorithm>
#include <array>
#include <string>

#include <pollux/detail/cursor.hpp>
#include <pollux/error.hpp>
#include <pollux/sender.hpp>

#include "base/bytes.hpp"
#include "base/modes.hpp"
#include "client/submitter.hpp"

namespace pollux::client {
namespace {

using channel::Access;
using channel::Arena;
using channel::Block;
using channel::Note;
using channel::Request;
using channel::SliceName;
using channel::Target;

/// A smaller message is copied: that is quicker than lending it, and lets it share a frame.
constexpr std::size_t kSmallestLent = 512;

std::size_t size_of(std::span<const Slice> slices) noexcept {
  std::size_t size = 0;
  for (const Slice& slice : slices) size += slice.size();
  return size;
}

}  // namespace

bool Submitter::lends(std::size_t size) const noexcept {
  // Without a handshake there is only the frame of packed messages.
  if (!keeps_state(mode_)) {
    return size + sizeof(detail::PackedLength) > frame_payload_;
  }
  return size >= kSmallestLent;
}

Status Submitter::offer(const Peer& peer, Buffer& buffer, const SendOptions& options) noexcept {
  if (lends(buffer.size()) && attachment_.channel->arena().owns(buffer)) {
    return offer_large(peer, {.buffer = &buffer}, options);
  }
  const Bytes bytes = buffer.bytes();
  const Status status = offer(peer, {&bytes, 1}, options);
  if (status == Status::ok) buffer = {};
  return status;
}

Status Submitter::offer(const Peer& peer, Bytes header, std::span<const Slice> slices,
                        const SendOptions& options) noexcept {
  if (slices.size() > kMaxSlices) return Status::too_large;
  if (lends(header.size() + size_of(slices))) {
    return offer_large(peer, {.copied = {&header, 1}, .slices = slices}, options);
  }
  std::array<Bytes, kMaxSlices + 1> pieces{header};
  std::ranges::transform(slices, pieces.begin() + 1, &Slice::bytes);
  return offer(peer, std::span<const Bytes>{pieces}.first(slices.size() + 1), options);
}

Status Submitter::offer(const Peer& peer, const Access& access, Bytes copied,
                        std::span<const Slice> slices, const SendOptions& options) noexcept {
  if (!signals_.awaits_replies.load(std::memory_order_relaxed)) {
    signals_.awaits_replies.store(true, std::memory_order_relaxed);
  }
  SendOptions told = options;
  told.notify = options.notify || options.confirm || access.kind != Access::Kind::put;
  told.confirm = options.confirm && access.notice;
  return offer_large(peer, {.copied = {&copied, 1}, .slices = slices, .access = &access}, told);
}

[[gnu::noinline]] Status Submitter::offer_large(const Peer& peer, const Large& large,
                                                const SendOptions& options) noexcept {
  if (mode_ == Mode::unreliable && large.access == nullptr) return Status::too_large;
  if (attachment_.channel->group_signals().refuses(
          large.buffer != nullptr ? large.buffer->size() : total_size(large.copied)))
    return Status::too_large;
  const Draft record = draft(peer, sizeof(Target) + sizeof(Note) + sizeof(channel::Extent) +
                                       sizeof(Access) + large.slices.size() * sizeof(SliceName));
  if (record.status != Status::ok) return record.status;
  Block block;
  if (large.buffer != nullptr) {
    block = Arena::unwrap(std::move(*large.buffer));
  } else if (const std::size_t size = total_size(large.copied); size != 0) {
    block = attachment_.channel->arena().take(size, Arena::Zone::wired);
    if (block.memory.empty()) return Status::no_memory;
    gather(block.memory.data(), large.copied);
  }
  std::byte* end = store(record.body + sizeof(Target), note_of(options, large.buffer == nullptr));
  end = store(end, attachment_.channel->arena().extent_of(block));
  if (large.access != nullptr) end = store(end, *large.access);
  for (const Slice& slice : large.slices) {
    end = store(end, SliceName{slice.key(), slice.offset(), slice.size()});
  }
  const std::size_t size = block.size + size_of(large.slices);
  publish(record, large.access != nullptr ? Request::remote : Request::large, peer, end,
          large.access != nullptr ? size + sizeof(Access) : size,
          large.access != nullptr ? channel::cost_of(*large.access, size) : channel::cost_of(size));
  return Status::ok;
}

Status Submitter::post(Buffer& buffer) noexcept {
  if (!attachment_.channel->arena().owns(buffer)) return Status::invalid_buffer;
  std::byte* const body = claim_patiently(sizeof(Target) + sizeof(channel::Extent));
  if (body == nullptr) return Status::closed;
  store(store(body, Target{}),
        attachment_.channel->arena().extent_of(Arena::unwrap(std::move(buffer))));
  publish_request(Request::post, sizeof(Target) + sizeof(channel::Extent));
  return Status::ok;
}

Buffer Submitter::allocate(std::size_t size) const {
  Arena& arena = attachment_.channel->arena();
  const Block block = arena.take(size, Arena::Zone::wired);
  if (block.memory.empty()) {
    const std::string refusal = arena.refusal();
    throw Error{
        "no room for a buffer of " + std::to_string(size) + " bytes: " +
        (refusal.empty() ? "ask for less, or destroy buffers that are no longer needed" : refusal)};
  }
  return arena.wrap(block);
}

}  // namespace pollux::client

namespace pollux {
namespace {

using channel::Access;

Access access_to(Access::Kind kind, const Remote& remote, const SendOptions& options,
                 std::uint64_t addend = 0) noexcept {
  return {remote.key, remote.offset, addend, kind, options.notice && kind == Access::Kind::put};
}

}  // namespace

Buffer Sender::allocate(std::size_t size) { return submitter_->allocate(size); }

Status Sender::try_send(const Peer& peer, Buffer&& buffer, const SendOptions& options) noexcept {
  return submitter_->once(peer, [&] { return submitter_->offer(peer, buffer, options); });
}

Status Sender::send(const Peer& peer, Buffer&& buffer, const SendOptions& options) noexcept {
  return submitter_->patiently(options.timeout,
                               [&] { return submitter_->offer(peer, buffer, options); });
}

Status Sender::try_send(const Peer& peer, Bytes header, std::span<const Slice> slices,
                        const SendOptions& options) noexcept {
  return submitter_->once(peer, [&] { return submitter_->offer(peer, header, slices, options); });
}

Status Sender::send(const Peer& peer, Bytes header, std::span<const Slice> slices,
                    const SendOptions& options) noexcept {
  return submitter_->patiently(options.timeout,
                               [&] { return submitter_->offer(peer, header, slices, options); });
}

Status Sender::try_put(const Remote& to, Bytes bytes, const SendOptions& options) noexcept {
  return submitter_->once(to.peer, [&] {
    return submitter_->offer(to.peer, access_to(Access::Kind::put, to, options), bytes, {},
                             options);
  });
}

Status Sender::put(const Remote& to, Bytes bytes, const SendOptions& options) noexcept {
  return submitter_->patiently(options.timeout, [&] {
    return submitter_->offer(to.peer, access_to(Access::Kind::put, to, options), bytes, {},
                             options);
  });
}

Status Sender::try_put(const Remote& to, const Slice& from, const SendOptions& options) noexcept {
  return submitter_->once(to.peer, [&] {
    return submitter_->offer(to.peer, access_to(Access::Kind::put, to, options), {}, {&from, 1},
                             options);
  });
}

Status Sender::put(const Remote& to, const Slice& from, const SendOptions& options) noexcept {
  return submitter_->patiently(options.timeout, [&] {
    return submitter_->offer(to.peer, access_to(Access::Kind::put, to, options), {}, {&from, 1},
                             options);
  });
}

Status Sender::try_get(const Remote& from, const Slice& to, const SendOptions& options) noexcept {
  return submitter_->once(from.peer, [&] {
    return submitter_->offer(from.peer, access_to(Access::Kind::get, from, options), {}, {&to, 1},
                             options);
  });
}

Status Sender::get(const Remote& from, const Slice& to, const SendOptions& options) noexcept {
  return submitter_->patiently(options.timeout, [&] {
    return submitter_->offer(from.peer, access_to(Access::Kind::get, from, options), {}, {&to, 1},
                             options);
  });
}

Status Sender::try_fetch_add(const Remote& at, std::uint64_t addend,
                             const SendOptions& options) noexcept {
  return submitter_->once(at.peer, [&] {
    return submitter_->offer(at.peer, access_to(Access::Kind::fetch_add, at, options, addend), {},
                             {}, options);
  });
}

Status Sender::fetch_add(const Remote& at, std::uint64_t addend,
                         const SendOptions& options) noexcept {
  return submitter_->patiently(options.timeout, [&] {
    return submitter_->offer(at.peer, access_to(Access::Kind::fetch_add, at, options, addend), {},
                             {}, options);
  });
}

}  // namespace pollux
