#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "channel/arena.hpp"

namespace pollux::channel {

/// What one user's clients hold of one engine's tables. Only that engine's turn touches it.
struct Share {
  /// Past this its rings back up. It is an eighth of what an engine has.
  static constexpr std::size_t kMaxParcels = std::size_t{1} << 18U;

  std::size_t parcels = 0;
  /// Of the copies that wait in its groups.
  std::size_t depot_bytes = 0;
  /// A quarter of an engine's.
  std::size_t peers_left = std::size_t{1} << 18U;
};

/// A process that one engine serves and does not trust. All memory that they share is in files, and
/// the process may write anything there at any time.
struct Tenant {
  /// Only the first counts.
  void accuse_of(const char* rule) noexcept {
    if (const char* none = nullptr; offence.compare_exchange_strong(none, rule)) call_for_review();
  }

  /// Has the daemon's control plane look at its clients. It never blocks.
  std::function<void()> call_for_review;
  std::shared_ptr<Arena> arena;
  std::shared_ptr<Share> share;
  std::uint32_t process = 0;
  std::uint32_t user = 0;
  std::uint16_t first_port = 0;
  std::uint16_t last_port = 0;
  /// The rule that it has broken, as a literal. The engine then reads no more from it.
  std::atomic<const char*> offence = nullptr;
};

}  // namespace pollux::channel
