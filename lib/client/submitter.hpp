#pragma once

#include <cstddef>
#include <span>

#include <pollux/buffer.hpp>
#include <pollux/options.hpp>
#include <pollux/region.hpp>

#include "channel/records.hpp"
#include "channel/ring.hpp"
#include "client/attachment.hpp"
#include "client/ledger.hpp"

namespace pollux::client {

/// Writes one thread's sends into its outbox.
class Submitter : Pinned {
 public:
  /// Only the submitter of the thread that polls can be owed `writable` events.
  Submitter(Attachment attachment, channel::Outbox& outbox, bool polled);

  Status offer(const Peer& peer, Bytes bytes) noexcept;
  Status offer(const Peer& peer, std::span<const Bytes> pieces,
               const SendOptions& options) noexcept;
  Status offer(const Peer& peer, Buffer& buffer, const SendOptions& options) noexcept;
  Status offer(const Peer& peer, Bytes header, std::span<const Slice> slices,
               const SendOptions& options) noexcept;
  /// `copied` and `slices` are what a put writes; a get's one slice is what it fills.
  Status offer(const Peer& peer, const channel::Access& access, Bytes copied,
               std::span<const Slice> slices, const SendOptions& options) noexcept;
  /// Takes messages from the front of `messages`, until they run out or one is refused.
  Status offer_burst(const Peer& peer, std::span<const Bytes>& messages) noexcept;
  /// For requests that carry no message.
  Status request(channel::Request kind, const Peer& peer) noexcept;
  Status post(Buffer& buffer) noexcept;

  /// Runs `attempt`, one of the offers. If the peer has no room, it is owed a `writable` event.
  template <class Attempt>
  Status once(const Peer& peer, Attempt attempt) noexcept {
    Status status = attempt();
    if (status != Status::would_block) [[likely]]
      return status;
    // Acknowledgements may be waiting in the port, and a caller that only retries never polls.
    if (advance() && (status = attempt()) != Status::would_block) return status;
    note_blocked(peer);
    return status;
  }

  /// Repeats `attempt` while there is no room.
  template <class Attempt>
  Status patiently(Duration timeout, Attempt attempt) noexcept {
    Status status = attempt();
    if (status != Status::would_block) [[likely]]
      return status;
    flush();
    for (Waiter waiter{attachment_, timeout}; status == Status::would_block; status = attempt()) {
      if (signals_.must_poll.load(std::memory_order_relaxed)) return Status::must_poll;
      if (!waiter.step()) return Status::timed_out;
    }
    return status;
  }

  void flush() noexcept {
    if (unflushed_ == 0) return;
    unflushed_ = 0;
    attachment_.driver->flush(outbox_);
  }

  /// The same, and what the engine has gathered in a wave leaves too.
  void flush_all() noexcept {
    flush();
    if (attachment_.driver->wave().gathers()) attachment_.driver->transmit();
  }

  [[nodiscard]] Buffer allocate(std::size_t size) const;

  /// Changes with every send.
  [[nodiscard]] std::uint64_t position() const noexcept { return ledger_.submitted(); }
  [[nodiscard]] Ledger& ledger() noexcept { return ledger_; }
  /// Whether a peer that was refused can now be sent to.
  [[nodiscard]] bool find_writable() noexcept {
    return ledger_.any_blocked() && ring_.claim(channel::RingMemory::kMaxBody) != nullptr &&
           ledger_.find_writable();
  }

 private:
  /// A record that has been admitted and has its room.
  struct Draft {
    Status status = Status::ok;
    Ledger::Entry* entry = nullptr;
    std::byte* body = nullptr;
  };

  /// What does not travel in the ring.
  struct Large {
    /// A block that is ready, or else what to copy into one.
    Buffer* buffer = nullptr;
    std::span<const Bytes> copied;
    std::span<const Slice> slices;
    const channel::Access* access = nullptr;
  };

  [[nodiscard]] Draft draft(const Peer& peer, std::size_t body_size) noexcept;
  [[nodiscard]] channel::Target target_for(const Ledger::Entry& entry, const Peer& peer,
                                           std::size_t messages) const noexcept;
  void commit(const Draft& draft, channel::Request kind, const Peer& peer, std::size_t messages,
              const std::byte* end, std::uint32_t cost) noexcept;
  /// Commits one message, and inline sees to it that it leaves when it should.
  void publish(const Draft& draft, channel::Request kind, const Peer& peer, const std::byte* end,
               std::size_t payload, std::uint32_t cost) noexcept;
  [[nodiscard]] bool leaves_at_once(const Ledger::Entry& entry) const noexcept {
    return runs_inline_ && (attachment_.driver->is_hurried() || Ledger::is_idle(entry));
  }
  /// Inline, the answer to a lone message may skip the ring.
  [[nodiscard]] bool send_ahead(const Peer& peer, Bytes bytes) noexcept;
  /// So may one to an idle peer during a wave.
  [[nodiscard]] bool send_in_wave(const Peer& peer, Bytes bytes) noexcept;
  Status offer_packed(const Peer& peer, std::span<const Bytes> pieces, std::size_t size,
                      const SendOptions& options) noexcept;
  Status offer_large(const Peer& peer, const Large& large, const SendOptions& options) noexcept;
  /// Whether a message of this size is sent from where it lies.
  [[nodiscard]] bool lends(std::size_t size) const noexcept;
  /// Waits for room, which the engine always makes. Null if the endpoint is closed.
  [[nodiscard]] std::byte* claim_patiently(std::size_t size) noexcept;
  void publish_request(channel::Request kind, std::size_t size) noexcept;
  void flush_unless_fits(std::size_t payload) noexcept {
    if (unflushed_ + payload > frame_payload_) flush();
  }
  bool advance() noexcept {
    flush();
    return attachment_.advance();
  }
  void note_blocked(const Peer& peer) noexcept;

  channel::RingWriter<channel::Request> ring_;
  channel::Channel::Signals& signals_;
  /// Inline, payload in the ring that the engine has not been shown. Otherwise always 0.
  std::size_t unflushed_ = 0;
  std::size_t frame_payload_;
  bool runs_inline_;
  bool polled_;
  Mode mode_;
  Ledger ledger_;
  Attachment attachment_;
  channel::Outbox& outbox_;
  IdleSpotter idle_;
  std::uint64_t blocked_at_ = 0;
};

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

[[gnu::always_inline]] inline channel::Target Submitter::target_for(
    const Ledger::Entry& entry, const Peer& peer, std::size_t messages) const noexcept {
  return {peer.address().host,
          peer.incarnation(),
          entry.id,
          signals_.seen.load(std::memory_order_relaxed),
          peer.address().port,
          static_cast<std::uint16_t>(messages)};
}

[[gnu::always_inline]] inline void Submitter::commit(const Draft& draft, channel::Request kind,
                                                     const Peer& peer, std::size_t messages,
                                                     const std::byte* end,
                                                     std::uint32_t cost) noexcept {
  new (draft.body) channel::Target{target_for(*draft.entry, peer, messages)};
  ledger_.charge(*draft.entry, cost);
  ring_.publish(kind, static_cast<std::size_t>(end - draft.body));
}

[[gnu::always_inline]] inline void Submitter::publish(const Draft& draft, channel::Request kind,
                                                      const Peer& peer, const std::byte* end,
                                                      std::size_t payload,
                                                      std::uint32_t cost) noexcept {
  const bool at_once = leaves_at_once(*draft.entry);
  commit(draft, kind, peer, 1, end, cost);
  if (!runs_inline_) return;
  unflushed_ += payload;
  if (at_once || unflushed_ >= frame_payload_) flush();
}

[[nodiscard]] inline channel::Note note_of(const SendOptions& options, bool copied) noexcept {
  return {options.tag, options.notify || options.confirm, options.confirm, copied};
}

}  // namespace pollux::client
