#pragma once

#include <memory_resource>
#include <set>

#include "multicast/cargo.hpp"
#include "multicast/courier.hpp"

namespace pollux::multicast {

/// What all groups of an engine share.
struct Context {
  [[nodiscard]] Instant now() const noexcept { return scheduler.now(); }
  /// How often an engine makes sure that its owner, or its members' engines, still know of it.
  [[nodiscard]] Duration heartbeat() const noexcept { return peer_timeout / 2; }

  transport::Scheduler& scheduler;
  /// Its timer gives every owner and membership a `tick`.
  transport::Task& ticker;
  transport::ParcelStore& parcels;
  Tally& tally;
  Depot& depot;
  Courier& courier;
  /// Engines that a group has ceased to watch. Another may still.
  std::pmr::set<Peer> unneeded;
  /// This engine, as others name it.
  Peer self;
  std::size_t cell_payload = 0;
  std::size_t largest_cell = 0;
  Duration peer_timeout{};
};

/// Whether news of `lost`, which may not say which incarnation, is about `engine`.
[[nodiscard]] constexpr bool concerns(const Peer& lost, const Peer& engine) noexcept {
  return lost.address() == engine.address() &&
         Failure{.incarnation = lost.incarnation()}.concerns(engine.incarnation());
}

}  // namespace pollux::multicast
