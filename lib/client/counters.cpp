#include <utility>

#include <pollux/counters.hpp>

namespace pollux {
namespace {

constexpr std::array<CounterLabel, kCounterCount> kLabels{{
    {Counter::frames_sent, "frames_sent", "frames handed to the port or the loopback ring"},
    {Counter::frames_received, "frames_received",
     "frames taken from the port or the loopback ring"},
    {Counter::messages_sent, "messages_sent", "messages taken from applications"},
    {Counter::messages_received, "messages_received", "messages queued for applications"},
    {Counter::messages_failed, "messages_failed",
     "sends that ended as not_sent or outcome_unknown"},
    {Counter::bytes_copied, "bytes_copied", "payload bytes that Pollux copied, once for each copy"},
    {Counter::retransmits, "retransmits", "frames sent again"},
    {Counter::acks_sent, "acks_sent", "acknowledgements that took a frame of their own"},
    {Counter::probes_sent, "probes_sent", "frames that only asked a peer for an answer"},
    {Counter::flows_opened, "flows_opened", "handshakes completed as the sender"},
    {Counter::flows_accepted, "flows_accepted", "handshakes completed as the receiver"},
    {Counter::peers_created, "peers_created", "peer records made"},
    {Counter::peers_retired, "peers_retired", "peer records freed"},
    {Counter::peers_dead, "peers_dead", "peers given up"},
    {Counter::paths_narrowed, "paths_narrowed", "times that a path was found to drop large frames"},
    {Counter::frames_forwarded, "frames_forwarded",
     "frames of other nodes passed on in a group, once for each child"},
    {Counter::frames_handed_over, "frames_handed_over",
     "frames passed to another engine of the same address"},
    {Counter::group_views, "group_views",
     "changes of membership and repairs that groups went through"},
    {Counter::pool_empty, "pool_empty", "times that a frame had to wait for an mbuf"},
    {Counter::drop_truncated, "drop_truncated", "frames shorter than their headers say"},
    {Counter::drop_foreign, "drop_foreign", "frames for another host or protocol"},
    {Counter::drop_checksum, "drop_checksum", "frames with a wrong or missing checksum"},
    {Counter::drop_version, "drop_version", "frames of an unknown protocol version"},
    {Counter::drop_type, "drop_type",
     "frames of an unknown type, or one that the flow did not expect"},
    {Counter::drop_length, "drop_length", "frames whose lengths do not add up"},
    {Counter::drop_no_port, "drop_no_port", "frames for a port with no endpoint"},
    {Counter::drop_token, "drop_token", "frames of an unknown flow or another incarnation"},
    {Counter::drop_cookie, "drop_cookie", "openings with a wrong, old or expired cookie"},
    {Counter::drop_sequence, "drop_sequence", "frames too far ahead of their flow"},
    {Counter::drop_ack, "drop_ack", "acknowledgements of frames never sent"},
    {Counter::drop_duplicate, "drop_duplicate", "frames that had already arrived"},
    {Counter::drop_over_budget, "drop_over_budget", "frames that the endpoint had no room for"},
    {Counter::drop_too_many_peers, "drop_too_many_peers",
     "openings refused because the peer table was full"},
    {Counter::drop_group, "drop_group", "group frames of an old view, or that break the rules"},
    {Counter::drop_no_host, "drop_no_host", "unreliable messages to a host that never answered"},
    {Counter::drop_hand_over, "drop_hand_over", "frames for another engine whose ring was full"},
    {Counter::drop_link_stalled, "drop_link_stalled", "frames that the port would not take"},
}};

constexpr bool labels_are_in_order() {
  for (std::size_t i = 0; i < kLabels.size(); ++i) {
    if (std::to_underlying(kLabels[i].counter) != i) return false;
  }
  return true;
}
static_assert(labels_are_in_order());

}  // namespace

const std::array<CounterLabel, kCounterCount>& counter_labels() noexcept { return kLabels; }

Counters& Counters::operator+=(const Counters& other) noexcept {
  for (std::size_t i = 0; i < kCounterCount; ++i) values_[i] += other.values_[i];
  return *this;
}

Counters& Counters::operator-=(const Counters& earlier) noexcept {
  for (std::size_t i = 0; i < kCounterCount; ++i) values_[i] -= earlier.values_[i];
  return *this;
}

}  // namespace pollux
