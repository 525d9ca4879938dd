#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory_resource>
#include <optional>
#include <vector>

#include "multicast/context.hpp"
#include "multicast/member.hpp"

namespace pollux::multicast {

class Membership;

/// Where an engine stands in one sender's tree.
struct Position {
  std::optional<Peer> parent;
  std::pmr::vector<Peer> children;
  /// Of the whole tree, in hops.
  std::size_t depth = 0;
};

/// One sender's cells at one engine: made here or taken from the parent, passed to the children and
/// to the engine's own members, and acknowledged upwards for the whole subtree.
///
/// Only the root keeps a cell until all have it. It sends them again in each new view.
class Stream final : public transport::Task {
 public:
  /// What becomes of a cell at this engine.
  enum class Use : std::uint8_t {
    deliver,
    /// In total order: at the owner it joins the sequenced stream, and at its sender it only
    /// leaves.
    sequence,
    none,
  };

  /// `sender` is set if the stream is that of a member of this engine.
  Stream(Context& context, Membership& group, MemberId id, Use use, Member* sender) noexcept;

  /// For each view. Only a root keeps its cells.
  void restart(const Position& position) noexcept;
  /// Whether it has been restarted for the group's view.
  [[nodiscard]] bool is_placed() const noexcept { return placed_; }
  void unplace() noexcept;
  /// Fails the sends that it holds. It must be destroyed next.
  void abandon(Cause cause) noexcept;

  [[nodiscard]] bool is_child_of(const Peer& engine) const noexcept { return parent_ == engine; }
  /// These return false if it breaks the rules.
  [[nodiscard]] bool on_cell(Cell&& cell) noexcept;
  [[nodiscard]] bool on_report(const Peer& child, const Head& report) noexcept;

  /// For the sequenced stream's root. If it has no room, `source` is woken when it has.
  [[nodiscard]] bool sequence(const Cell& cell, Stream& source) noexcept;
  /// The same for a cell of no stream, which needs no room.
  void sequence(Cell cell, Seq in_source) noexcept;
  /// For a stream that is sequenced: all members have its cells up to and including `seq`.
  void on_confirmed(Seq seq) noexcept;

  bool transmit() noexcept override;
  void expire() noexcept override;

 private:
  struct Child {
    Peer engine;
    Seq next;
    Seq limit;
    Seq acked;
  };

  struct Held {
    Cell cell;
    /// In the sequenced stream: its number in its sender's.
    Seq in_source;
  };

  [[nodiscard]] bool is_root() const noexcept { return !parent_; }
  [[nodiscard]] Seq end() const noexcept {
    return front_ + static_cast<std::uint32_t>(cells_.size());
  }
  [[nodiscard]] Cell& at(Seq seq) noexcept { return cells_[seq - front_].cell; }
  /// Whether a new cell would leave at once. Until then, messages wait where they can be packed.
  [[nodiscard]] bool is_open() const noexcept;
  /// All before this are with every member of the subtree.
  [[nodiscard]] Seq acked() const noexcept;

  void begin_at(Seq first) noexcept;
  [[nodiscard]] bool cut() noexcept;
  void forward() noexcept;
  void use() noexcept;
  void release() noexcept;
  void report() noexcept;

  Context& context_;
  Membership& group_;
  MemberId id_;
  Use use_;
  std::uint32_t window_;
  std::optional<Peer> parent_;
  std::pmr::vector<Child> children_;
  std::size_t depth_ = 0;
  bool placed_ = false;
  /// A cell of this view has shown where it starts.
  bool begun_ = false;

  std::pmr::deque<Held> cells_;
  Seq front_ = transport::kFirstSeq;
  /// The first cell that this engine has not used. These two outlast views, and so filter repeats.
  std::optional<Seq> unused_;
  Seq unconfirmed_;

  Seq reported_ack_;
  Seq reported_front_;
  /// Progress up to here is reported at once.
  Seq urgent_until_;
  /// A child has acknowledged more; the delay has passed.
  bool report_due_ = false;
  bool overdue_ = false;

  Member* sender_;
  /// The send being cut, how far, and the number of its first message.
  SharedCargo cutting_;
  std::size_t cut_ = 0;
  std::uint64_t number_ = 0;
  /// Streams that wait to be sequenced.
  transport::WaitingTasks sources_;
};

}  // namespace pollux::multicast
