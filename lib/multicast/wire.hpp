#pragma once

#include <cstddef>
#include <cstdint>

#include <pollux/group_options.hpp>
#include <pollux/status.hpp>

#include "transport/wire.hpp"

/// What engines send each other about groups, as messages on ordered flows. docs/protocol.md says
/// how it is used.
namespace pollux::multicast {

using transport::Seq;

/// The owner draws it at random.
enum class GroupId : std::uint64_t { none = 0 };
/// The owner counts these up from 1, and never uses one twice.
enum class MemberId : std::uint32_t { none = 0 };
enum class ViewId : std::uint32_t { none = 0 };

/// The stream on which the owner's engine passes on all messages of a group in total order.
inline constexpr MemberId kSequenced = MemberId::none;
inline constexpr MemberId kCreator{1};

[[nodiscard]] constexpr Peer engine_at(Ipv4 host, Incarnation incarnation) noexcept {
  return Peer{{host, kGroupPort}, incarnation};
}

// clang-format off
enum class Kind : std::uint8_t {
  // Cells, down a tree. `number` is that of the first message in one.
  packed = 1,  ///< Whole messages, each after its length.
  first,       ///< The start of a message of `value` bytes.
  more,        ///< Its next part.
  last_word,   ///< In total order: no more of `member` follows.
  // Between a parent and its child.
  report,      ///< The subtree has all before `seq`, and the child has room up to `value`.
  arrived,     ///< The subtree waits in the barrier after `value`.
  passed,      ///< `value` barriers have been passed.
  // To the owner.
  join,        ///< Then an `Entry` and the group's name.
  leave,       ///< `member` goes, for the cause in `value`.
  installed,
  hello,
  stalled,     ///< `member` is slow.
  repair,      ///< Cells may have been lost, on the way to host `value` if that is set.
  // From the owner.
  refusal,     ///< Then the `Entry` of a join, with a cause.
  view,        ///< Then the `Rules` and an `Entry` for each member, and for each that has just gone.
  go,          ///< Every engine has installed the view.
  slow,        ///< `member` is slow.
  roll_call,   ///< Only a `stranger` answers.
  // From anyone.
  stranger,    ///< Its sender has no part in the group; with `value` set, its receiver has none.
};
// clang-format on

struct Head {
  [[nodiscard]] bool is_cell() const noexcept {
    return kind >= Kind::packed && kind <= Kind::last_word;
  }
  [[nodiscard]] MemberId stream() const noexcept { return sequenced != 0 ? kSequenced : member; }

  Kind kind{};
  /// Somebody is waiting to hear that all have this cell.
  std::uint8_t urgent = 0;
  std::uint8_t sequenced = 0;
  std::uint8_t reserved = 0;
  ViewId view = ViewId::none;
  GroupId group = GroupId::none;
  /// In a cell, who sent its messages. In a report, whose stream it is about.
  MemberId member = MemberId::none;
  Seq seq;
  std::uint64_t number = 0;
  std::uint64_t value = 0;
};

struct Entry {
  [[nodiscard]] Peer peer() const noexcept { return Peer{{host, port}, incarnation}; }
  [[nodiscard]] Peer engine() const noexcept { return engine_at(host, engine_incarnation); }

  MemberId id = MemberId::none;
  Ipv4 host = Ipv4::any;
  Incarnation incarnation = Incarnation::any;
  Incarnation engine_incarnation = Incarnation::any;
  std::uint16_t port = 0;
  /// Why it is not a member.
  Cause cause = Cause::none;
  std::uint8_t reserved = 0;
};

/// The `GroupSettings` that members need.
struct Rules {
  [[nodiscard]] bool is_sound() const noexcept {
    return fanout >= 1 && fanout <= kMaxFanout && window >= kMinGroupWindow &&
           window <= kMaxGroupWindow && order <= Order::total && slow <= Slow::skip &&
           slow_after > Duration{};
  }

  Duration slow_after{};
  std::uint64_t max_message = 0;
  std::uint32_t window = 0;
  std::uint16_t fanout = 0;
  Order order = Order::sender;
  Slow slow = Slow::wait;
};

static_assert(sizeof(Head) == 40 && sizeof(Entry) == 20 && sizeof(Rules) == 24);

/// A view names those that have gone as well, of whom there cannot be more than members.
inline constexpr std::size_t kLargestView = sizeof(Rules) + 2 * kMaxMembers * sizeof(Entry);

/// What a cell can carry if it is to be one frame.
[[nodiscard]] constexpr std::size_t cell_payload_for(std::size_t frame_payload) noexcept {
  return frame_payload - sizeof(transport::MessageHead) - sizeof(Head);
}

}  // namespace pollux::multicast
