#pragma once

#include <cstdint>
#include <string>

#include <pollux/address.hpp>
#include <pollux/region.hpp>
#include <pollux/status.hpp>

namespace pollux {

/// Anything that `poll` reports other than a message.
struct Event {
  enum class Kind : std::uint8_t {
    completed,   ///< A `get`, a `fetch_add`, or a send with `notify` or `confirm` succeeded.
    failed,      ///< A send ended as `not_sent` or `outcome_unknown`.
    writable,    ///< A peer that gave `would_block` has room again.
    peer_reset,  ///< `peer` has replaced an earlier incarnation; nothing older follows.
    peer_dead,   ///< A peer with work outstanding, or under `watch()`, has gone.
    written,     ///< A peer's `put` with `notice` is complete in one of our regions.
    detached,    ///< The daemon has gone, or dropped us. Sends that have not ended never will.
                 // Only in a group:
    joined,      ///< `peer` is a member, and gets all that is sent from now on. It may be this one.
    left,        ///< `peer` is one no longer.
    slow,        ///< `peer`'s application has been behind for `slow_after`.
    gap,    ///< This member has missed `peer`'s messages from number `value`, up to the next that
            ///< comes.
    ended,  ///< This membership is over. Nothing follows but the endings of its sends.
  };

  Kind kind = Kind::completed;
  Status status = Status::ok;
  Cause cause = Cause::none;
  Peer peer;
  std::uint64_t tag = 0;
  /// What the counter held before a `fetch_add`.
  std::uint64_t value = 0;
  /// What was `written`.
  RegionKey key = RegionKey::none;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// One line for people: "a send to 192.0.2.1:7000 failed (not_sent): no endpoint is open on ...".
[[nodiscard]] std::string to_string(const Event& event);

}  // namespace pollux
