// The C declarations must agree with the C++ ones, or this does not compile.
#include <cstddef>

#include "c/twins.hpp"

namespace pollux::c {
namespace {

// In a switch, so that the compiler also names an enumerator that C lacks.
#define POLLUX_SAME(enumerator, constant) \
  case enumerator: static_assert(static_cast<int>(enumerator) == int{constant}); break

// NOLINTBEGIN(bugprone-branch-clone)
[[maybe_unused]] void agree(Status value) {
  switch (value) {
    POLLUX_SAME(Status::ok, POLLUX_OK);
    POLLUX_SAME(Status::would_block, POLLUX_WOULD_BLOCK);
    POLLUX_SAME(Status::must_poll, POLLUX_MUST_POLL);
    POLLUX_SAME(Status::timed_out, POLLUX_TIMED_OUT);
    POLLUX_SAME(Status::too_large, POLLUX_TOO_LARGE);
    POLLUX_SAME(Status::peer_failed, POLLUX_PEER_FAILED);
    POLLUX_SAME(Status::invalid_peer, POLLUX_INVALID_PEER);
    POLLUX_SAME(Status::invalid_buffer, POLLUX_INVALID_BUFFER);
    POLLUX_SAME(Status::no_memory, POLLUX_NO_MEMORY);
    POLLUX_SAME(Status::closed, POLLUX_CLOSED);
    POLLUX_SAME(Status::not_sent, POLLUX_NOT_SENT);
    POLLUX_SAME(Status::outcome_unknown, POLLUX_OUTCOME_UNKNOWN);
  }
}

[[maybe_unused]] void agree(Cause value) {
  switch (value) {
    POLLUX_SAME(Cause::none, POLLUX_CAUSE_NONE);
    POLLUX_SAME(Cause::no_host, POLLUX_CAUSE_NO_HOST);
    POLLUX_SAME(Cause::no_port, POLLUX_CAUSE_NO_PORT);
    POLLUX_SAME(Cause::peer_silent, POLLUX_CAUSE_PEER_SILENT);
    POLLUX_SAME(Cause::peer_closed, POLLUX_CAUSE_PEER_CLOSED);
    POLLUX_SAME(Cause::peer_restarted, POLLUX_CAUSE_PEER_RESTARTED);
    POLLUX_SAME(Cause::flow_dropped, POLLUX_CAUSE_FLOW_DROPPED);
    POLLUX_SAME(Cause::frames_lost, POLLUX_CAUSE_FRAMES_LOST);
    POLLUX_SAME(Cause::too_large, POLLUX_CAUSE_TOO_LARGE);
    POLLUX_SAME(Cause::earlier_failure, POLLUX_CAUSE_EARLIER_FAILURE);
    POLLUX_SAME(Cause::closed, POLLUX_CAUSE_CLOSED);
    POLLUX_SAME(Cause::too_many_peers, POLLUX_CAUSE_TOO_MANY_PEERS);
    POLLUX_SAME(Cause::wrong_key, POLLUX_CAUSE_WRONG_KEY);
    POLLUX_SAME(Cause::out_of_range, POLLUX_CAUSE_OUT_OF_RANGE);
    POLLUX_SAME(Cause::misaligned, POLLUX_CAUSE_MISALIGNED);
    POLLUX_SAME(Cause::no_right, POLLUX_CAUSE_NO_RIGHT);
    POLLUX_SAME(Cause::region_closed, POLLUX_CAUSE_REGION_CLOSED);
    POLLUX_SAME(Cause::no_owner, POLLUX_CAUSE_NO_OWNER);
    POLLUX_SAME(Cause::no_group, POLLUX_CAUSE_NO_GROUP);
    POLLUX_SAME(Cause::group_full, POLLUX_CAUSE_GROUP_FULL);
    POLLUX_SAME(Cause::left, POLLUX_CAUSE_LEFT);
    POLLUX_SAME(Cause::too_slow, POLLUX_CAUSE_TOO_SLOW);
    POLLUX_SAME(Cause::cut_off, POLLUX_CAUSE_CUT_OFF);
    POLLUX_SAME(Cause::owner_left, POLLUX_CAUSE_OWNER_LEFT);
    POLLUX_SAME(Cause::owner_lost, POLLUX_CAUSE_OWNER_LOST);
    POLLUX_SAME(Cause::daemon_lost, POLLUX_CAUSE_DAEMON_LOST);
  }
}

[[maybe_unused]] void agree(Event::Kind value) {
  switch (value) {
    POLLUX_SAME(Event::Kind::completed, POLLUX_EVENT_COMPLETED);
    POLLUX_SAME(Event::Kind::failed, POLLUX_EVENT_FAILED);
    POLLUX_SAME(Event::Kind::writable, POLLUX_EVENT_WRITABLE);
    POLLUX_SAME(Event::Kind::peer_reset, POLLUX_EVENT_PEER_RESET);
    POLLUX_SAME(Event::Kind::peer_dead, POLLUX_EVENT_PEER_DEAD);
    POLLUX_SAME(Event::Kind::written, POLLUX_EVENT_WRITTEN);
    POLLUX_SAME(Event::Kind::detached, POLLUX_EVENT_DETACHED);
    POLLUX_SAME(Event::Kind::joined, POLLUX_EVENT_JOINED);
    POLLUX_SAME(Event::Kind::left, POLLUX_EVENT_LEFT);
    POLLUX_SAME(Event::Kind::slow, POLLUX_EVENT_SLOW);
    POLLUX_SAME(Event::Kind::gap, POLLUX_EVENT_GAP);
    POLLUX_SAME(Event::Kind::ended, POLLUX_EVENT_ENDED);
  }
}

[[maybe_unused]] void agree(Mode value) {
  switch (value) {
    POLLUX_SAME(Mode::ordered, POLLUX_MODE_ORDERED);
    POLLUX_SAME(Mode::unordered, POLLUX_MODE_UNORDERED);
    POLLUX_SAME(Mode::at_least_once, POLLUX_MODE_AT_LEAST_ONCE);
    POLLUX_SAME(Mode::unreliable, POLLUX_MODE_UNRELIABLE);
  }
}

[[maybe_unused]] void agree(Receive value) {
  switch (value) {
    POLLUX_SAME(Receive::placed, POLLUX_RECEIVE_PLACED);
    POLLUX_SAME(Receive::scattered, POLLUX_RECEIVE_SCATTERED);
  }
}

[[maybe_unused]] void agree(Rights value) {
  switch (value) {
    POLLUX_SAME(Rights::none, POLLUX_RIGHTS_NONE);
    POLLUX_SAME(Rights::read, POLLUX_RIGHTS_READ);
    POLLUX_SAME(Rights::write, POLLUX_RIGHTS_WRITE);
    POLLUX_SAME(Rights::atomic, POLLUX_RIGHTS_ATOMIC);
  }
}

[[maybe_unused]] void agree(Order value) {
  switch (value) {
    POLLUX_SAME(Order::sender, POLLUX_ORDER_SENDER);
    POLLUX_SAME(Order::total, POLLUX_ORDER_TOTAL);
  }
}

[[maybe_unused]] void agree(Slow value) {
  switch (value) {
    POLLUX_SAME(Slow::wait, POLLUX_SLOW_WAIT);
    POLLUX_SAME(Slow::evict, POLLUX_SLOW_EVICT);
    POLLUX_SAME(Slow::skip, POLLUX_SLOW_SKIP);
  }
}
// NOLINTEND(bugprone-branch-clone)

#undef POLLUX_SAME

static_assert(kForever.count() == POLLUX_FOREVER && kCloseTimeout.count() == POLLUX_CLOSE_TIMEOUT);
static_assert(kMaxSlices == POLLUX_MAX_SLICES);

// The tests check the twins whose fields are private.
#define POLLUX_SAME(C, field)                                           \
  static_assert(offsetof(C, field) == offsetof(Twin<C>::Type, field) && \
                sizeof(C::field) == sizeof(Twin<C>::Type::field))

POLLUX_SAME(pollux_address, host);
POLLUX_SAME(pollux_address, port);

POLLUX_SAME(pollux_event, kind);
POLLUX_SAME(pollux_event, status);
POLLUX_SAME(pollux_event, cause);
POLLUX_SAME(pollux_event, peer);
POLLUX_SAME(pollux_event, tag);
POLLUX_SAME(pollux_event, value);
POLLUX_SAME(pollux_event, key);
POLLUX_SAME(pollux_event, offset);
POLLUX_SAME(pollux_event, size);

POLLUX_SAME(pollux_remote, peer);
POLLUX_SAME(pollux_remote, key);
POLLUX_SAME(pollux_remote, offset);

POLLUX_SAME(pollux_endpoint_options, port);
POLLUX_SAME(pollux_endpoint_options, address);
POLLUX_SAME(pollux_endpoint_options, mode);
POLLUX_SAME(pollux_endpoint_options, receive_budget);
POLLUX_SAME(pollux_endpoint_options, send_budget);
POLLUX_SAME(pollux_endpoint_options, max_message);
POLLUX_SAME(pollux_endpoint_options, receive);
POLLUX_SAME(pollux_endpoint_options, max_scattered);
POLLUX_SAME(pollux_endpoint_options, watchdog);

POLLUX_SAME(pollux_send_options, timeout);
POLLUX_SAME(pollux_send_options, tag);
POLLUX_SAME(pollux_send_options, notify);
POLLUX_SAME(pollux_send_options, confirm);
POLLUX_SAME(pollux_send_options, notice);

POLLUX_SAME(pollux_group_settings, fanout);
POLLUX_SAME(pollux_group_settings, order);
POLLUX_SAME(pollux_group_settings, slow);
POLLUX_SAME(pollux_group_settings, slow_after);
POLLUX_SAME(pollux_group_settings, max_members);
POLLUX_SAME(pollux_group_settings, max_message);
POLLUX_SAME(pollux_group_settings, window);

POLLUX_SAME(pollux_member_options, address);
POLLUX_SAME(pollux_member_options, timeout);
POLLUX_SAME(pollux_member_options, own_messages);
POLLUX_SAME(pollux_member_options, receive_budget);
POLLUX_SAME(pollux_member_options, send_budget);
POLLUX_SAME(pollux_member_options, watchdog);

#undef POLLUX_SAME

}  // namespace
}  // namespace pollux::c
