#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include <pollux/address.hpp>
#include <pollux/options.hpp>

namespace pollux {

/// Engines talk to each other about all of their groups on this UDP port.
inline constexpr std::uint16_t kGroupPort = 7400;

/// A name has 1 to this many bytes, and no control characters.
inline constexpr std::size_t kMaxGroupName = 64;
inline constexpr std::size_t kMaxMembers = 4096;
inline constexpr std::size_t kMaxFanout = 16;
inline constexpr std::size_t kMinGroupWindow = 2;
inline constexpr std::size_t kMaxGroupWindow = 4096;

enum class Order : std::uint8_t {
  sender,  ///< Each sender's messages come as sent.
  total,   ///< And all members see one sequence, which the owner decides.
};

/// What becomes of a member whose receive queue is full.
enum class Slow : std::uint8_t {
  wait,   ///< It holds the group back.
  evict,  ///< The same, until it is removed after `slow_after`.
  skip,   ///< It misses messages, and gets a `gap` event.
};

/// Chosen by the owner, for all members.
struct GroupSettings {
  /// How many engines each engine forwards to. 1 makes a chain, which is best for bulk.
  std::size_t fanout = 2;
  Order order = Order::sender;
  Slow slow = Slow::wait;
  /// How long a member may stay behind before it is named in a `slow` event, or evicted.
  Duration slow_after = std::chrono::seconds{1};
  std::size_t max_members = kMaxMembers;
  std::size_t max_message = std::size_t{1} << 30U;
  /// Frames of one sender that may be on their way to an engine, or waiting in it.
  std::size_t window = 512;
};

/// Chosen by each member.
struct MemberOptions {
  /// Which of the node's addresses to use, if not the first.
  Ipv4 address = Ipv4::any;
  /// How long a join waits for the owner, and for its group, to exist.
  Duration timeout = std::chrono::seconds{10};
  /// Whether its own messages are delivered to it too.
  bool own_messages = true;
  /// As an endpoint's.
  std::size_t receive_budget = EndpointOptions{}.receive_budget;
  std::size_t send_budget = EndpointOptions{}.send_budget;
  Duration watchdog = EndpointOptions{}.watchdog;
};

}  // namespace pollux
