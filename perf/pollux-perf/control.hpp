#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <pollux/pollux.hpp>

#include "plan.hpp"
#include "result.hpp"

/// What a client and a server say to each other about a test, on ordered endpoints of their own.
namespace pollux::perf::control {

/// Client: open endpoints for this test.
struct Open {
  Plan plan;
  /// Names the groups of a multicast.
  std::uint32_t test_id = 0;
};

/// How to reach the server's end of a lane. A multicast needs none of it.
struct Door {
  std::uint16_t port = 0;
  RegionKey key = RegionKey::none;
};

/// Server: they are open.
struct Opened {
  std::vector<Door> lanes;
};

/// Client: each lane has sent this many in all, and pauses. Ends the warm-up, and then the test.
struct Count {
  std::vector<std::uint64_t> sent;
  bool last = false;
};

/// Server: what happened since the last `Count`.
struct Counted {
  Tally tally;
  Cost cost;
  /// Since the last message arrived: time that is not the stream's.
  double silent_seconds = 0;
  std::uint64_t peak_memory = 0;
};

/// Either: the test is over.
struct Close {
  std::string reason;
};

using Note = std::variant<Open, Opened, Count, Counted, Close>;

/// For a control endpoint. Together with `send` and `decode`, they keep Pollux from copying a note,
/// so that `bytes_copied` is the test's alone.
[[nodiscard]] inline EndpointOptions options_at(Ipv4 address, std::uint16_t port = 0) noexcept {
  return {.port = port, .address = address, .receive = Receive::scattered};
}

struct Sent {
  Status status = Status::ok;
  /// To leave out of the test's.
  std::uint64_t frames = 0;
};

/// Never blocks. Throws `Error` if there is no memory.
[[nodiscard]] Sent send(Endpoint& endpoint, const Peer& peer, const Note& note);
/// Empty unless `message` is a note.
[[nodiscard]] std::optional<Note> decode(const Message& message);

}  // namespace pollux::perf::control
