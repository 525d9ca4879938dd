#include "client/ledger.hpp"

#include <algorithm>
#include <new>

namespace pollux::client {
namespace {

/// Up to this many entries stay, busy or not, so that a steady set of peers never swaps them.
constexpr std::size_t kKeptEntries = 1024;
/// Keeps `poll` and a first send quick however many peers there are.
constexpr int kBlockedPerLook = 64;
constexpr int kReusablePerLook = 4;
/// A program without an event handler may never send to a failed peer again. Past this many
/// entries such failures are left to `close` to report, rather than kept for ever.
constexpr std::size_t kKeptFailures = 65536;

}  // namespace

Ledger::Ledger(channel::Channel& channel, channel::Outbox& outbox, channel::Driver& driver)
    : signals_{channel.signals()},
      shared_{outbox.shared()},
      budget_{channel.facts().options.send_budget},
      accounts_{channel.facts().accounts},
      driver_{driver} {}

[[gnu::noinline]] Ledger::Entry* Ledger::find_or_add(std::uint64_t key) noexcept {
  Entry* entry = index_.find(key);
  if (entry != nullptr) return entry;
  entry = find_reusable();
  if (entry != nullptr) {
    index_.erase(*entry);
    entry->reported = entry->account->failure.load(std::memory_order_relaxed).id;
  } else if (count_ < accounts_) {
    entry = new (&entry_at(count_)) Entry;
    entry->id = static_cast<channel::AccountId>(count_);
    entry->account = &shared_.accounts[count_++];
  } else {
    return nullptr;
  }
  entry->key = key;
  index_.insert(*entry);
  return entry;
}

Ledger::Entry* Ledger::find_reusable() noexcept {
  if (count_ < kKeptEntries) return nullptr;
  for (int look = 0; look < kReusablePerLook; ++look) {
    hand_ = (hand_ + 1) % count_;
    Entry& entry = entry_at(hand_);
    if (entry.blocked || !is_idle(entry)) continue;
    const FailureId failure = entry.account->failure.load(std::memory_order_relaxed).id;
    if (is_after(failure, signals_.seen.load(std::memory_order_acquire))) continue;
    if (count_ >= kKeptFailures || !is_unreported(entry, failure)) return &entry;
  }
  return nullptr;
}

[[gnu::noinline]] Status Ledger::admit_slowly(Entry& entry, Incarnation wanted) noexcept {
  if (const Status status = check_failure(entry, wanted); status != Status::ok) return status;
  return has_room(entry) ? Status::ok : Status::would_block;
}

Status Ledger::check_failure(Entry& entry, Incarnation wanted) noexcept {
  const std::uint32_t alarms = signals_.alarms.load(std::memory_order_acquire);
  if (signals_.closed.load(std::memory_order_relaxed)) return Status::closed;
  rouse_engine();
  const Failure failure = entry.account->failure.load(std::memory_order_relaxed);
  const bool seen = !is_after(failure.id, signals_.seen.load(std::memory_order_acquire));
  if (is_unreported(entry, failure.id)) {
    if (!failure.concerns(wanted)) return Status::ok;
    // A poll without an event handler went past it, so this status is the report.
    if (seen) entry.reported = failure.id;
    return Status::peer_failed;
  }
  entry.reported = failure.id;
  entry.clear_at = alarms;
  return Status::ok;
}

bool Ledger::is_unreported(const Entry& entry, FailureId failure) const noexcept {
  return failure != entry.reported &&
         is_after(failure, signals_.handled.load(std::memory_order_relaxed));
}

bool Ledger::has_room(Entry& entry) noexcept {
  const std::uint64_t all_released = shared_.released.load(std::memory_order_acquire);
  const std::uint64_t released = entry.account->released.load(std::memory_order_acquire);
  std::uint64_t share =
      channel::kBaseShare + entry.account->extra_share.load(std::memory_order_relaxed);
  ample_until_ = all_released + budget_ / 2;
  // As the budget runs out each peer's share shrinks, so some is always left for the next.
  if (submitted_ > ample_until_) {
    share = std::min(share, budget_ - std::min(budget_, submitted_ - all_released));
  }
  entry.limit = released + share;
  return entry.before_latest <= entry.limit;
}

void Ledger::block(Entry& entry, const Peer& peer) noexcept {
  if (!entry.blocked) blocked_.push_back(entry);
  entry.blocked = peer;
}

bool Ledger::find_writable() noexcept {
  const Entry* const last = blocked_.empty() ? nullptr : &blocked_.back();
  for (int look = 0; last != nullptr && look < kBlockedPerLook; ++look) {
    if (has_room(blocked_.front())) return true;
    Entry& entry = take_front(blocked_);
    blocked_.push_back(entry);
    if (&entry == last) break;
  }
  return false;
}

Peer Ledger::take_writable() noexcept {
  return std::exchange(take_front(blocked_).blocked, std::nullopt).value_or(Peer{});
}

}  // namespace pollux::client
