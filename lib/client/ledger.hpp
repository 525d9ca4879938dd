#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <pollux/address.hpp>

#include "base/hash_index.hpp"
#include "base/intrusive.hpp"
#include "base/mapping.hpp"
#include "channel/channel.hpp"
#include "channel/host.hpp"

namespace pollux::client {

/// One thread's record of what it has queued for each peer. It admits a send against that peer's
/// share, so the engine can always drain the ring and a stalled peer holds up no other.
class Ledger {
 public:
  struct Entry : QueueHook {
    std::uint64_t key = 0;
    Entry* next_in_bucket = nullptr;
    channel::Account* account = nullptr;
    channel::AccountId id{};
    /// The channel's alarms when the account was last found clear.
    std::uint32_t clear_at = 0;
    std::uint64_t submitted = 0;
    /// The latest send does not count against the share, so that the next of a stream of large
    /// messages is queued before the last has ended.
    std::uint64_t before_latest = 0;
    /// How far `before_latest` may go before we must ask the account again.
    std::uint64_t limit = 0;
    /// The last failure that a send has returned in place of an event.
    FailureId reported = FailureId::none;
    /// Whom a `writable` event is owed for.
    std::optional<Peer> blocked;
  };

  Ledger(channel::Channel& channel, channel::Outbox& outbox, channel::Driver& driver);

  void rouse_engine() const noexcept {
    if (signals_.engine_asleep.load(std::memory_order_relaxed) &&
        signals_.engine_asleep.exchange(false, std::memory_order_relaxed))
      driver_.rouse();
  }

  /// Null when there are no more accounts.
  [[nodiscard]] Entry* entry_for(Address address) noexcept {
    if (latest_ == nullptr || latest_->key != address.bits()) [[unlikely]] {
      latest_ = find_or_add(address.bits());
    }
    return latest_;
  }

  /// `ok`, `would_block`, `peer_failed` or `closed`.
  Status admit(Entry& entry, Incarnation wanted) noexcept {
    if (is_clear(entry)) [[likely]]
      return Status::ok;
    return admit_slowly(entry, wanted);
  }

  /// Whether a send is surely admitted.
  [[nodiscard]] bool is_clear(const Entry& entry) const noexcept {
    return entry.clear_at == signals_.alarms.load(std::memory_order_acquire) &&
           entry.before_latest <= entry.limit && submitted_ <= ample_until_;
  }

  /// The entry of the last send, if that went to `address` too and is clear.
  [[nodiscard]] Entry* latest_if_clear(Address address) const noexcept {
    return latest_ != nullptr && latest_->key == address.bits() && is_clear(*latest_) ? latest_
                                                                                      : nullptr;
  }

  void charge(Entry& entry, std::uint32_t cost) noexcept {
    entry.before_latest = entry.submitted;
    entry.submitted += cost;
    submitted_ += cost;
    shared_.submitted.store(submitted_, std::memory_order_relaxed);
  }

  [[nodiscard]] std::uint64_t submitted() const noexcept { return submitted_; }

  [[nodiscard]] static bool is_idle(const Entry& entry) noexcept {
    return entry.account->released.load(std::memory_order_acquire) == entry.submitted;
  }

  /// The `peer_failed` that `admit` has just returned will not reach the application.
  void keep_unreported(Address address) noexcept { entry_for(address)->reported = FailureId::none; }

  /// Notes that `peer` was refused, and is owed a `writable` event.
  void block(Entry& entry, const Peer& peer) noexcept;
  [[nodiscard]] bool any_blocked() const noexcept { return !blocked_.empty(); }
  /// Looks at some of the blocked peers, and says whether `take_writable` has one.
  [[nodiscard]] bool find_writable() noexcept;
  [[nodiscard]] Peer take_writable() noexcept;

 private:
  [[nodiscard]] Entry& entry_at(std::size_t index) noexcept {
    return index == 0 ? first_ : entries_.as<Entry>()[index];
  }
  [[nodiscard]] Entry* find_or_add(std::uint64_t key) noexcept;
  [[nodiscard]] Entry* find_reusable() noexcept;
  Status admit_slowly(Entry& entry, Incarnation wanted) noexcept;
  Status check_failure(Entry& entry, Incarnation wanted) noexcept;
  [[nodiscard]] bool is_unreported(const Entry& entry, FailureId failure) const noexcept;
  [[nodiscard]] bool has_room(Entry& entry) noexcept;

  Entry* latest_ = nullptr;
  /// Here, so that an endpoint with one peer needs no page for it.
  Entry first_;
  channel::Channel::Signals& signals_;
  channel::Outbox::Shared& shared_;
  std::uint64_t submitted_ = 0;
  /// Until `submitted_` passes this, half of the budget is certainly free.
  std::uint64_t ample_until_ = 0;
  std::uint64_t budget_;
  std::size_t accounts_;
  channel::Driver& driver_;
  Queue<Entry> blocked_;
  Mapping entries_{channel::kMaxAccounts * sizeof(Entry)};
  std::size_t count_ = 0;
  std::size_t hand_ = 0;
  HashIndex<Entry> index_{14};
};

}  // namespace pollux::client
