#pragma once

#include <cstdint>
#include <string_view>

namespace pollux {

// clang-format off
/// What a data-path call did, or how a send ended.
enum class [[nodiscard]] Status : std::uint8_t {
  ok,
  would_block,      ///< This peer's queue is full. A `writable` event follows.
  must_poll,        ///< Waiting could deadlock: this endpoint's own receive queue is full.
  timed_out,
  too_large,
  peer_failed,      ///< An earlier send to this peer failed, and `poll` has yet to report it.
  invalid_peer,     ///< The peer has no host or no port.
  invalid_buffer,   ///< `post` takes only a buffer that an endpoint with the same address made.
  no_memory,
  closed,           ///< This endpoint is closed.
  not_sent,         ///< Ending: the peer did not get the message and never will.
  outcome_unknown,  ///< Ending: the peer may have got the message.
};
// clang-format on

/// Why a send failed or a peer was given up.
enum class Cause : std::uint8_t {
  none,
  no_host,          ///< Nothing answered at the peer's IP address.
  no_port,          ///< The host answered, but no endpoint has the port.
  peer_silent,      ///< The peer stopped answering for `peer_timeout`.
  peer_closed,      ///< The peer closed its endpoint.
  peer_restarted,   ///< Another endpoint has taken the address.
  flow_dropped,     ///< The peer gave us up, as after a long partition.
  frames_lost,      ///< The peer answers probes, but no data has reached it for `peer_timeout`.
  too_large,        ///< The message is over the receiver's `max_message`.
  earlier_failure,  ///< It was queued behind a send that failed.
  closed,           ///< This endpoint closed first.
  too_many_peers,
  wrong_key,  ///< The peer has no open region with that key.
  out_of_range,
  misaligned,  ///< `fetch_add` needs an address that is a multiple of 8.
  no_right,
  region_closed,  ///< The region, ours or the peer's, closed before the operation ended.
  no_owner,       ///< No node that uses groups answered at the owner's address.
  no_group,       ///< The owner answered, but has no group of that name.
  group_full,
  left,      ///< The member left of its own accord.
  too_slow,  ///< The member was evicted for not reading.
  cut_off,   ///< The member's node could not be reached, or has restarted.
  owner_left,
  owner_lost,  ///< The owner's node could not be reached, or has restarted.
  daemon_lost,
};

/// The enumerator's own name.
[[nodiscard]] std::string_view to_string(Status status) noexcept;
[[nodiscard]] std::string_view to_string(Cause cause) noexcept;

/// A phrase for people, such as "no endpoint is open on that port".
[[nodiscard]] std::string_view describe(Cause cause) noexcept;

}  // namespace pollux
