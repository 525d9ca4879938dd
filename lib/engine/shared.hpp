#pragma once

#include <cstddef>
#include <memory>

#include "base/slab.hpp"
#include "base/tally.hpp"
#include "bulk/grants.hpp"
#include "bulk/regions.hpp"
#include "bulk/remote_memory.hpp"
#include "channel/arena.hpp"
#include "engine/bell.hpp"
#include "engine/inbox_item.hpp"
#include "multicast/groups.hpp"
#include "transport/transport.hpp"

namespace pollux::engine {

/// What all endpoints of an engine use.
struct Shared : Pinned {
  Shared(transport::Transport& flows, Tally& counters, std::shared_ptr<channel::Arena> memory,
         const transport::PortReserve& packets, std::uint64_t bits_per_second)
      : transport{flows},
        tally{counters},
        arena{std::move(memory)},
        reserve{packets},
        regions{flows.secrets(), flows.loans()},
        remote{flows, regions},
        grants{flows.scheduler(), bits_per_second} {}
  ~Shared() { arena->unmap(); }

  void trim() noexcept {
    transport.trim();
    transfers.trim();
    items.trim();
    if (groups) groups->trim();
  }

  transport::Transport& transport;
  Tally& tally;
  /// Written to any endpoint since the turn began.
  std::uint32_t reports = 0;
  /// For all endpoints but tenants'.
  std::shared_ptr<channel::Arena> arena;
  Bell::Touched bells;
  transport::PortReserve reserve;
  bulk::Regions regions;
  bulk::RemoteMemory remote;
  bulk::Grants grants;
  /// A flow has one at a time.
  Slab<bulk::Transfer> transfers{transport::kMaxLandings};
  /// Every item stands for a frame, a message under some budget, or a peer.
  Slab<InboxItem> items{std::size_t{1} << 27U};
  /// Null until the first member opens.
  std::unique_ptr<multicast::Groups> groups;
};

}  // namespace pollux::engine
