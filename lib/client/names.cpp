#include <string>
#include <string_view>

#include <pollux/event.hpp>
#include <pollux/options.hpp>
#include <pollux/status.hpp>

namespace pollux {
namespace {

struct CauseLabel {
  std::string_view name;
  std::string_view phrase;
};

CauseLabel label_of(Cause cause) noexcept {
  switch (cause) {
    case Cause::none: return {"none", "no cause"};
    case Cause::no_host: return {"no_host", "no host answers at that address"};
    case Cause::no_port:
      return {"no_port", "the host answers, but no endpoint is open on that port"};
    case Cause::peer_silent: return {"peer_silent", "the peer stopped answering"};
    case Cause::peer_closed: return {"peer_closed", "the peer closed its endpoint"};
    case Cause::peer_restarted: return {"peer_restarted", "the peer has restarted"};
    case Cause::flow_dropped: return {"flow_dropped", "the peer gave up on this endpoint"};
    case Cause::frames_lost:
      return {"frames_lost", "the peer answers, but no data reaches it, not even in small frames"};
    case Cause::too_large:
      return {"too_large", "the message is larger than the receiver's max_message"};
    case Cause::earlier_failure: return {"earlier_failure", "an earlier send to the peer failed"};
    case Cause::closed: return {"closed", "this endpoint closed first"};
    case Cause::too_many_peers: return {"too_many_peers", "this node has too many peers"};
    case Cause::wrong_key: return {"wrong_key", "the peer has no open region with that key"};
    case Cause::out_of_range: return {"out_of_range", "the range goes past the end of the region"};
    case Cause::misaligned: return {"misaligned", "the counter's address is not a multiple of 8"};
    case Cause::no_right: return {"no_right", "the region does not give the right to do that"};
    case Cause::region_closed: return {"region_closed", "the region was closed"};
    case Cause::no_owner:
      return {"no_owner", "no node that uses groups answers at the owner's address"};
    case Cause::no_group: return {"no_group", "the owner has no group of that name"};
    case Cause::group_full: return {"group_full", "the group has its max_members already"};
    case Cause::left: return {"left", "the member left"};
    case Cause::too_slow: return {"too_slow", "the member did not read its messages in time"};
    case Cause::cut_off: return {"cut_off", "the member's node stopped answering"};
    case Cause::owner_left: return {"owner_left", "the owner ended the group"};
    case Cause::owner_lost: return {"owner_lost", "the owner's node stopped answering"};
    case Cause::daemon_lost:
      return {"daemon_lost", "polluxd has gone, or has detached this process"};
  }
  return {};
}

}  // namespace

std::string_view to_string(Cause cause) noexcept { return label_of(cause).name; }

std::string_view describe(Cause cause) noexcept { return label_of(cause).phrase; }

std::string_view to_string(Status status) noexcept {
  switch (status) {
    case Status::ok: return "ok";
    case Status::would_block: return "would_block";
    case Status::must_poll: return "must_poll";
    case Status::timed_out: return "timed_out";
    case Status::too_large: return "too_large";
    case Status::peer_failed: return "peer_failed";
    case Status::invalid_peer: return "invalid_peer";
    case Status::invalid_buffer: return "invalid_buffer";
    case Status::no_memory: return "no_memory";
    case Status::closed: return "closed";
    case Status::not_sent: return "not_sent";
    case Status::outcome_unknown: return "outcome_unknown";
  }
  return {};
}

std::string_view to_string(Mode mode) noexcept {
  switch (mode) {
    case Mode::ordered: return "ordered";
    case Mode::unordered: return "unordered";
    case Mode::at_least_once: return "at-least-once";
    case Mode::unreliable: return "unreliable";
  }
  return {};
}

std::string to_string(const Event& event) {
  const std::string peer = to_string(event.peer.address());
  const std::string cause{describe(event.cause)};
  switch (event.kind) {
    case Event::Kind::completed: return "a send to " + peer + " completed";
    case Event::Kind::failed:
      return "a send to " + peer + " failed (" + std::string{to_string(event.status)} +
             "): " + cause;
    case Event::Kind::writable: return peer + " has room again";
    case Event::Kind::peer_reset: return peer + " has restarted";
    case Event::Kind::peer_dead: return peer + " is gone: " + cause;
    case Event::Kind::written:
      return peer + " put " + std::to_string(event.size) + " bytes at offset " +
             std::to_string(event.offset);
    case Event::Kind::detached: return cause + ": attach again";
    case Event::Kind::joined: return peer + " joined the group";
    case Event::Kind::left: return peer + " is out of the group: " + cause;
    case Event::Kind::slow: return peer + " is slow to read";
    case Event::Kind::gap:
      return "messages of " + peer + " were skipped, from number " + std::to_string(event.value);
    case Event::Kind::ended: return "the membership has ended: " + cause;
  }
  return {};
}

}  // namespace pollux
