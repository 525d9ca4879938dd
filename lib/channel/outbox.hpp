#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/failure_id.hpp"
#include "base/mapping.hpp"
#include "channel/records.hpp"
#include "channel/ring.hpp"
#include "channel/staggered.hpp"

namespace pollux::channel {

/// Peers that one thread may have sends outstanding to.
inline constexpr std::size_t kMaxAccounts = std::size_t{1} << 20U;
/// The same for a daemon's client, who could make the engine touch them all.
inline constexpr std::size_t kTenantAccounts = std::size_t{1} << 17U;

/// What every peer may have queued. The engine adds to it as the path proves longer.
inline constexpr std::uint64_t kBaseShare = std::uint64_t{256} << 10U;

/// What a record is charged. A large message counts as 4 MiB, so that one alone cannot use up the
/// budget of all peers; an empty one is not free.
[[nodiscard]] constexpr std::uint32_t cost_of(std::size_t bytes) noexcept {
  return static_cast<std::uint32_t>(std::min(bytes, std::size_t{4} << 20U) + 16);
}

/// An operation counts as at least this many bytes, which bounds the replies that a peer owes.
inline constexpr std::size_t kOperationBytes = 1024;

/// The same for an operation with `bytes` to write or to read.
[[nodiscard]] constexpr std::uint32_t cost_of(const Access& access, std::size_t bytes) noexcept {
  return cost_of(kOperationBytes + (access.kind == Access::Kind::put ? bytes : 0));
}

/// What the engine tells a thread about its sends to one address.
struct Account {
  /// The cost of all that have ended. Stored last, with release.
  std::atomic<std::uint64_t> released;
  std::atomic<std::uint64_t> extra_share;
  std::atomic<Failure> failure;
};

/// The memory through which one thread sends.
class Outbox : Pinned {
 public:
  struct Shared {
    RingMemory ring;
    /// Costs over all accounts.
    alignas(2 * kCacheLine) std::atomic<std::uint64_t> submitted;
    alignas(2 * kCacheLine) std::atomic<std::uint64_t> released;
    std::array<Account, kMaxAccounts> accounts;
  };

  /// `id` is the engine's name for it.
  Outbox(std::uint32_t id, const Descriptor& file) : memory_{file}, id_{id} {}

  /// In the daemon, a file waits here until its client is given it.
  void keep_file(Descriptor file) noexcept { file_ = std::move(file); }
  [[nodiscard]] Descriptor take_file() noexcept { return std::move(file_); }
  void disown() const noexcept { memory_.disown(); }

  [[nodiscard]] std::uint32_t id() const noexcept { return id_; }
  [[nodiscard]] Shared& shared() const noexcept { return *memory_; }

  /// Whether every send has ended.
  [[nodiscard]] bool drained() const noexcept {
    return shared().released.load(std::memory_order_acquire) ==
           shared().submitted.load(std::memory_order_relaxed);
  }

 private:
  Staggered<Shared> memory_;
  Descriptor file_;
  std::uint32_t id_;
};

}  // namespace pollux::channel
