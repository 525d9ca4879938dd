#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <variant>

#include "base/intrusive.hpp"
#include "channel/records.hpp"
#include "channel/ring.hpp"
#include "pmd-glue/packet.hpp"
#include "transport/mailbox.hpp"

namespace pollux::engine {

/// Something on its way to an application, or on loan to it.
struct InboxItem : QueueHook {
  struct Frame {
    Peer from;
    Bytes packed;
    pmd::Packet packet;
  };
  struct Placed {
    Peer from;
    channel::Block block;
    /// What it counts for in the budget.
    std::size_t charge = 0;
  };
  /// Packed messages in a block of the arena.
  struct Copied {
    Peer from;
    channel::Block block;
  };
  struct Numbering {
    std::uint64_t next = 0;
  };
  struct Scattered {
    Peer from;
    channel::Pieces message;
    pmd::Packet* packets = nullptr;
    /// Holds the two lists.
    std::span<std::byte> block;
  };

  template <class Content>
  InboxItem(std::in_place_t /*tag*/, Content&& given) noexcept
      : content{std::forward<Content>(given)} {}

  std::variant<Frame, Placed, Copied, Numbering, Scattered, Event, transport::Receipt> content;
  /// The loan ends when the ring is released up to here.
  channel::RingPosition until = 0;
};

}  // namespace pollux::engine
