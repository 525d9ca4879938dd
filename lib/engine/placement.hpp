#pragma once

#include "bulk/transfer.hpp"
#include "engine/inbox.hpp"
#include "engine/shared.hpp"

namespace pollux::engine {

/// Finds an endpoint's large messages their memory: their own frames, a posted buffer, or a block
/// of the arena.
class Placement : Pinned {
 public:
  Placement(transport::Mailbox& mailbox, Inbox& inbox, Shared& shared) noexcept
      : mailbox_{mailbox}, inbox_{inbox}, shared_{shared} {}
  ~Placement();

  void post(const channel::Block& block) noexcept;

  /// False while there is no room.
  [[nodiscard]] bool begin(bulk::Transfer& transfer) noexcept;
  void complete(const Peer& from, const bulk::Transfer& transfer) noexcept;
  void abandon(const bulk::Transfer& transfer) noexcept;

 private:
  [[nodiscard]] bool scatter(bulk::Transfer& transfer) noexcept;
  [[nodiscard]] bool take_posted(bulk::Transfer& transfer) noexcept;
  [[nodiscard]] bool allocate(bulk::Transfer& transfer) noexcept;
  [[nodiscard]] InboxItem& item_for(const channel::Block& block) noexcept;

  transport::Mailbox& mailbox_;
  Inbox& inbox_;
  Shared& shared_;
  /// Each is `Placed`, with an empty block of the size that it can take.
  Queue<InboxItem> posted_;
  std::size_t posted_count_ = 0;
};

}  // namespace pollux::engine
