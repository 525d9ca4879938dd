#pragma once

#include <cstddef>
#include <span>

#include <pollux/buffer.hpp>
#include <pollux/options.hpp>

#include "channel/records.hpp"
#include "channel/ring.hpp"
#include "client/attachment.hpp"
#include "client/ledger.hpp"

namespace pollux::client {

/// Writes one thread's sends into its outbox.
class Submitter : Pinned {
 public:
  Submitter(Attachment attachment, channel::Outbox& outbox);

  Status offer(const Peer& peer, Bytes bytes) noexcept;
  Status offer(const Peer& peer, std::span<const Bytes> pieces,
               const SendOptions& options) noexcept;
  Status offer(const Peer& peer, Buffer& buffer, const SendOptions& options) noexcept;
  /// Takes messages from the front of `messages`, until they run out or one is refused.
  Status offer_burst(const Peer& peer, std::span<const Bytes>& messages) noexcept;
  /// For requests that carry no message.
  Status request(channel::Request kind, const Peer& peer) noexcept;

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

  [[nodiscard]] Buffer allocate(std::size_t size) const;

  /// Changes with every send.
  [[nodiscard]] channel::RingPosition position() const noexcept { return ring_.head(); }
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

  [[nodiscard]] Draft draft(const Peer& peer, std::size_t body_size) noexcept;
  void publish(const Draft& draft, channel::Request kind, const Peer& peer, std::size_t messages,
               const std::byte* end, std::size_t payload) noexcept;
  Status offer_packed(const Peer& peer, std::span<const Bytes> pieces, std::size_t size,
                      const SendOptions& options) noexcept;
  Status offer_copy(const Peer& peer, std::span<const Bytes> pieces, std::size_t size,
                    const SendOptions& options) noexcept;
  void publish_block(const Draft& draft, const Peer& peer, const channel::Note& note,
                     const channel::Block& block) noexcept;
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
  Mode mode_;
  Ledger ledger_;
  Attachment attachment_;
  channel::Outbox& outbox_;
  IdleSpotter idle_;
  channel::RingPosition blocked_at_ = 0;
};

}  // namespace pollux::client
