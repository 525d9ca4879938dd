#pragma once

#include <map>
#include <memory_resource>
#include <span>
#include <vector>

#include "multicast/barrier.hpp"
#include "multicast/context.hpp"
#include "multicast/member.hpp"
#include "multicast/stream.hpp"
#include "multicast/view.hpp"

namespace pollux::multicast {

/// An engine's part in one group: the view, its own members, and the streams that pass through it.
class Membership : Pinned {
 public:
  Membership(Context& context, GroupId group, const Peer& owner, const Rules& rules) noexcept;
  ~Membership() { end(Cause::closed); }

  [[nodiscard]] const Peer& owner() const noexcept { return owner_; }
  [[nodiscard]] const View& view() const noexcept { return view_; }
  /// It has no member left, and is to be destroyed.
  [[nodiscard]] bool is_over() const noexcept { return members_.empty(); }

  /// Stops all streams until `go`. Takes from `joining` those that the view admits.
  void install(ViewId id, std::span<const Entry> entries, Members& joining) noexcept;
  /// False if it breaks the rules, or belongs to an earlier view.
  [[nodiscard]] bool on_cell(const Peer& engine, Cell&& cell) noexcept;
  void on_lost(const Peer& engine) noexcept;
  void ask_for_repair(Ipv4 suspect = Ipv4::any) noexcept;
  /// Returns when it is next due.
  [[nodiscard]] Instant tick() noexcept;

  /// Tells the owner. The member ends with the view that has it no more.
  void leave(Member& member) noexcept;
  /// The same without waiting.
  void expel(Member& member, Cause cause) noexcept;
  void end(Cause cause) noexcept;

  /// For streams. The second returns false while a member has no room, and then wakes `stream`
  /// later.
  [[nodiscard]] bool is_running() const noexcept { return running_; }
  [[nodiscard]] bool deliver(const Cell& cell, Stream& stream) noexcept;
  [[nodiscard]] Stream& sequenced() noexcept { return *stream_of(kSequenced); }
  void on_confirmed(MemberId sender, Seq seq) noexcept;

  /// Has a member's user pay for a cell that is a copy, and removes that member if it cannot.
  void charge_for(const Cell& cell) noexcept;

 private:
  [[nodiscard]] bool is_sequenced() const noexcept { return view_.rules.order == Order::total; }
  void take_members(std::span<const Entry> entries, Members& joining) noexcept;
  void take_view(std::span<const Entry> entries) noexcept;
  void on_departure(const Entry& entry) noexcept;
  void go() noexcept;
  /// For a member that cannot go on. It is safe in the middle of a stream's work.
  void quit(Member& member) noexcept;
  void tell(Member& member, const Event& event) noexcept;
  void tell_owner(Kind kind, MemberId member = MemberId::none, std::uint64_t value = 0) noexcept;
  void report_gone(MemberId member, Cause cause) noexcept;
  void close_stream(MemberId id, Cause cause) noexcept;
  [[nodiscard]] bool is_sound(const Cell& cell) const noexcept;

  /// Makes it and places it, if need be. Null if this engine has no part in such a stream.
  [[nodiscard]] Stream* stream_of(MemberId id) noexcept;
  [[nodiscard]] std::optional<Position> position_in(MemberId id) const noexcept;
  [[nodiscard]] const Entry* sender_of(const Head& head) const noexcept;

  Context& context_;
  Peer owner_;
  View view_;
  bool running_ = false;
  Members members_;
  std::pmr::map<MemberId, Stream> streams_;
  Barrier barrier_{context_, view_, members_};
  /// Changes that have been installed, to be announced at `go`.
  std::pmr::vector<Event> news_;
  /// In total order: those that have gone, whose messages may still come.
  std::pmr::map<MemberId, Entry> departed_;

  Instant hello_at_;
};

}  // namespace pollux::multicast
