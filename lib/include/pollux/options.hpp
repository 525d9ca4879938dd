#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <pollux/address.hpp>

namespace pollux {

using Duration = std::chrono::nanoseconds;

/// Every engine sends back the `unreliable` messages that come to this port, unless an endpoint has
/// it.
inline constexpr std::uint16_t kEchoPort = 7;

/// A timeout that never passes.
inline constexpr Duration kForever = Duration::max();

/// What an endpoint promises of the messages that it sends. Any endpoint receives all four.
enum class Mode : std::uint8_t {
  ordered,        ///< Once each, as sent.
  unordered,      ///< Once each, in any order.
  at_least_once,  ///< Never lost, but perhaps repeated.
  unreliable,     ///< One frame at most; may be lost, repeated or overtaken.
};

/// As on command lines: "at-least-once".
[[nodiscard]] std::string_view to_string(Mode mode) noexcept;

/// How a message of several frames is handed over. One of a single frame is always lent.
enum class Receive : std::uint8_t {
  placed,     ///< Copied once, into a posted buffer or one that the library allocates.
  scattered,  ///< Not copied: lent as the frames' pieces, while the port can spare them.
};

/// The least that a budget or `max_message` may be: room for a few of the largest frames.
inline constexpr std::size_t kSmallestLimit = std::size_t{16} << 10U;

struct EndpointOptions {
  /// 0 picks a free one.
  std::uint16_t port = 0;
  /// Which of the node's addresses to use, if not the first.
  Ipv4 address = Ipv4::any;
  Mode mode = Mode::ordered;
  /// Bytes of messages, from all peers together, that may be unread or on their way.
  std::size_t receive_budget = std::size_t{32} << 20U;
  /// Bytes that each sending thread may have unacknowledged, over all peers together.
  std::size_t send_budget = std::size_t{64} << 20U;
  /// A larger message fails at its sender as `too_large`.
  std::size_t max_message = std::size_t{1} << 30U;
  Receive receive = Receive::placed;
  /// A larger message is placed, whatever `receive` says.
  std::size_t max_scattered = std::size_t{1} << 20U;
  /// `fd()` becomes readable, armed or not, when something has waited this long for a `poll`.
  Duration watchdog = std::chrono::milliseconds{10};
};

struct SendOptions {
  /// How long `send` waits for room. `try_send` never waits.
  Duration timeout = kForever;
  /// Comes back in the event that ends this send.
  std::uint64_t tag = 0;
  /// Report success too, as a `completed` event. Failure is always reported.
  bool notify = false;
  /// Succeed only once the peer's application has taken the message. Implies `notify`, and is no
  /// more than that in mode `unreliable` or for a `put` without `notice`.
  bool confirm = false;
  /// For `put`: the target's application gets a `written` event, with the tag.
  bool notice = false;
};

}  // namespace pollux
