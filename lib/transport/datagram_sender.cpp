#include "transport/datagram_sender.hpp"

#include <array>

namespace pollux::transport {

void DatagramSender::on_ack(Acknowledgement ack) noexcept {
  ack.below = acked_;
  if (!is_plausible(ack)) return;
  answered_at_ = std::min(answered_at_, context_.now());
  port_missing_ = false;
  take(ack);
}

void DatagramSender::take(const Acknowledgement& ack) noexcept {
  note_arrivals(ack);
  advance(flights_.empty() ? next_ : flights_.oldest(), ack);
}

void DatagramSender::on_reset(const ResetBody& reset, Seq seq) noexcept {
  Flight* const flight = reset.refused == FrameType::datagram ? flights_.find(seq) : nullptr;
  if (flight != nullptr && flight->segment.parcel->peer.incarnation() != Incarnation::any) {
    // A reply whose incarnation has gone ends alone: the others may be for its successor.
    flight->segment.parcel->cause =
        reset.why == Refusal::no_port ? Cause::peer_closed : Cause::peer_restarted;
    constexpr std::array kOneFrame{std::byte{1}};
    take({.below = acked_, .credit = kFirstCredit, .base = seq, .bitmap = kOneFrame});
    return;
  }
  if (reset.why != Refusal::no_port) return;
  if (answered_at_ != kNever) {
    // A refusal from before the peer started may come late.
    const Instant sent_at = flight != nullptr && !flight->resent ? flight->sent_at : reset.stamp;
    if (sent_at >= answered_at_ && has_work()) give_up(Cause::peer_closed);
    return;
  }
  // The peer may be about to start. Only probes go until it does.
  port_missing_ = true;
  limit_ = acked_;
  if (flight != nullptr && !flight->lost) {
    --flight->segment.parcel->exposure;
    flights_.mark_lost(*flight);
  }
}

bool DatagramSender::send_probe() noexcept {
  return context_.send(peer_.route, Header::of(FrameType::datagram_probe, token_, next_),
                       ProbeBody{context_.now()});
}

void DatagramSender::on_silence() noexcept {
  if (answered_at_ != kNever) {
    give_up(Cause::peer_silent);
  } else {
    give_up(port_missing_ ? Cause::no_port : Cause::no_host);
  }
}

void DatagramSender::give_up(Cause cause) noexcept {
  restart(kFirstSeq);
  if (fail_all(cause, Incarnation::any)) report_dead(cause, Incarnation::any);
  token_ = context_.secrets.draw_name<Token>();
  port_missing_ = false;
  answered_at_ = kNever;
  forget_path();
}

void DatagramSender::on_idle() noexcept { linger(peer_.plain_sender); }

}  // namespace pollux::transport
