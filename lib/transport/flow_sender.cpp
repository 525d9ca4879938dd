#include "transport/flow_sender.hpp"

#include <utility>

namespace pollux::transport {

FlowSender::FlowSender(Context& context, PeerRecord& peer) noexcept
    : ReliableSender{context, peer, context.parameters.frame_payload, peer.outbound.next},
      session_{peer.outbound} {
  if (context.now() - session_.last_sent >= kSenderRetirement) session_ = {};
  token_ = session_.token;
  if (token_ != Token::none) state_ = State::open;
}

FlowSender::~FlowSender() {
  if (context_.next_frame.flow == this) context_.next_frame = {};
}

void FlowSender::record_rally_send(const LoneMessage& message) noexcept {
  peer_.receiver->on_acknowledged();
  record_sent_ahead(message);
  session_.last_sent = context_.now();
  prepare_next_frame(message.packed_size());
}

[[gnu::noinline]] void FlowSender::prepare_next_frame(std::size_t packed_size) noexcept {
  NextFrame& next = context_.next_frame;
  net::Interface& interface = context_.interface;
  const std::uint32_t credit = peer_.receiver != nullptr ? peer_.receiver->calm_credit() : 0;
  if (std::exchange(next.flow, this) != this || credit == 0 || !interface.uses_link(peer_.route) ||
      is_pressed(next_, in_flight() + 1) || interface.backed_up() || !is_clear_ahead()) {
    next.packet = {};
    return;
  }
  if (!next.packet && !(next.packet = interface.allocate())) return;
  next.key = peer_.key;
  next.header = Header::of(FrameType::packed, token_, next_);
  next.header.credit = Coarse{credit};
  next.header.ack_token = peer_.inbound.token;
  next.header.ack = peer_.receiver->expected() + 1;
  interface.address(peer_.route, next.packet.data(), sizeof(LoneHead));
  next.header.write(net::Interface::payload_of(next.packet));
  LoneHead::resize(next.packet, packed_size - sizeof(PackedLength));
}

bool FlowSender::prepare_slowly() noexcept {
  // Only a new opening can tell whether the watched incarnation came after the flow's, or before.
  if (state_ == State::open && watch_ && !reaches(watch_->incarnation) && !has_work()) close();
  if (state_ == State::closed && (has_work() || watch_)) {
    state_ = State::opening;
    token_ = context_.secrets.draw_name<Token>();
    ++openings_;
    probe_due_ = true;
  }
  if (state_ == State::opening && probe_due_) probe();
  if (state_ == State::starting && start_due_) start_due_ = !send_probe();
  return state_ >= State::starting;
}

bool FlowSender::send_probe() noexcept {
  const Instant now = context_.now();
  if (state_ == State::opening) {
    const Greeting greeting{
        .stamp = now,
        .opener = peer_.mailbox.incarnation,
        .frame_payload = own_frame_payload_,
        .ordered = static_cast<std::uint8_t>(peer_.mailbox.options.mode == Mode::ordered)};
    return context_.send(peer_.route, Header::of(FrameType::open, token_), greeting);
  }
  session_.last_sent = now;
  if (state_ == State::starting) {
    cookie_.stamp = now;
    return context_.send(peer_.route, Header::of(FrameType::start, token_), cookie_);
  }
  return context_.send(peer_.route, Header::of(FrameType::probe, token_, next_), ProbeBody{now});
}

void FlowSender::on_cookie(const Greeting& cookie) noexcept {
  if (state_ != State::opening) return;
  if (cookie.version != kVersion) {
    context_.tally.add(Counter::drop_version);
    return;
  }
  if (cookie.frame_payload < kMinFramePayload || cookie.acceptor == Incarnation::any ||
      cookie.frame_payload > context_.parameters.frame_payload ||
      !is_plausible({.below = next_, .probe = cookie.stamp})) {
    context_.tally.add(Counter::drop_cookie);
    return;
  }
  cookie_ = cookie;
  session_ = {.token = token_,
              .acceptor = cookie.acceptor,
              .frame_payload = cookie.frame_payload,
              .max_message = std::min(cookie.max_message, Reassembler::kMaxMessage),
              .last_sent = context_.now()};
  state_ = State::starting;
  start_due_ = true;
  port_missing_ = false;
  restart(kFirstSeq);
  round_trip_.add(context_.now() - cookie.stamp, {});
  context_.first_round_trips.add(round_trip_.latest());
  prober_.on_progress();
  drop_stale(cookie.acceptor, Cause::peer_restarted);
  context_.scheduler.wake(*this);
}

void FlowSender::on_ack(const Acknowledgement& ack) noexcept {
  if (state_ < State::starting || !is_plausible(ack)) [[unlikely]]
    return;
  if (state_ == State::starting) [[unlikely]] {
    state_ = State::open;
    context_.tally.add(Counter::flows_opened);
  }
  note_arrivals(ack);
  advance(ack.below, ack);
}

void FlowSender::on_reset(const ResetBody& reset) noexcept {
  if (reset.refused == FrameType::open || state_ < State::starting) {
    if (state_ == State::opening && reset.why == Refusal::no_port) on_port_missing();
  } else if (reset.why == Refusal::no_port) {
    give_up(Cause::peer_closed);
  } else if (reset.refuser != session_.acceptor) {
    give_up(Cause::peer_restarted);
  } else if (reset.why == Refusal::dropped || reset.refused == FrameType::probe) {
    give_up(Cause::flow_dropped);
  } else {
    // The data may only have overtaken its `start`. Ask, and believe the answer to that.
    probe_due_ = true;
    context_.scheduler.wake(*this);
  }
}

void FlowSender::on_rival() noexcept {
  if (state_ < State::starting) return;
  if (has_work() || watch_) {
    probe_due_ = true;
    context_.scheduler.wake(*this);
  } else {
    close();
  }
}

void FlowSender::on_port_missing() noexcept {
  port_missing_ = true;
  // Only a first send waits for its peer to start.
  if (session_.acceptor != Incarnation::any) {
    give_up(Cause::peer_closed);
    return;
  }
  drop_stale(Incarnation::any, Cause::peer_closed);
  const bool waits_for_anyone =
      has_work() ? queue_.waiting().front().peer.incarnation() == Incarnation::any
                 : watch_ && watch_->incarnation == Incarnation::any;
  if (!waits_for_anyone) close();
}

Parcel* FlowSender::request_for(const RemoteHead& reply) noexcept {
  if (token_ == Token::none || reply.key != std::to_underlying(token_)) return nullptr;
  for (Parcel& parcel : queue_.cut()) {
    if (parcel.kind == Parcel::Kind::request)
      return parcel.first.value() == reply.offset ? &parcel : nullptr;
  }
  return nullptr;
}

void FlowSender::on_answered(Parcel& request) noexcept {
  request.kind = Parcel::Kind::answered;
  prober_.on_progress();
  // Requests run in their turn, so all before this one have been accepted too.
  if (acked_ < request.end) {
    const Acknowledgement implied{.below = request.end,
                                  .credit = std::max(limit_, request.end) - request.end};
    context_.scheduler.read_clock();
    note_arrivals(implied);
    advance(implied.below, implied);
  } else {
    end_finished(std::nullopt);
    arm();
  }
}

void FlowSender::watch(Incarnation incarnation) noexcept {
  watch_ = {incarnation, openings_};
  context_.scheduler.wake(*this);
}

bool FlowSender::refuse(Parcel& parcel) noexcept {
  if (reaches(parcel.peer.incarnation())) {
    const Failure failure{peer_.mailbox.next_failure(), session_.acceptor};
    fail(take_front(queue_.waiting()), Cause::too_large, failure);
    fail_waiting(Cause::earlier_failure, failure, [&](const Parcel& later) {
      return later.kind != Parcel::Kind::reply && failure.concerns(later.peer.incarnation());
    });
    context_.scheduler.wake(*this);
  } else if (queue_.cut().empty()) {
    close();
  }
  return false;
}

void FlowSender::drop_stale(Incarnation present, Cause cause) noexcept {
  // What was asked for after the opening left may name an endpoint that is newer than the answer.
  const auto is_stale = [&](Incarnation wanted, std::uint32_t opening) {
    return wanted != Incarnation::any && wanted != present && opening != openings_;
  };
  fail_waiting(cause, {}, [&](const Parcel& parcel) {
    return is_stale(parcel.peer.incarnation(), parcel.opening);
  });
  if (watch_ && is_stale(watch_->incarnation, watch_->opening)) {
    report_dead(cause, watch_->incarnation);
    watch_.reset();
  }
}

void FlowSender::on_silence() noexcept {
  if (state_ >= State::starting) {
    give_up(Cause::peer_silent);
  } else {
    session_.acceptor = Incarnation::any;
    give_up(port_missing_ ? Cause::no_port : Cause::no_host);
  }
}

void FlowSender::give_up(Cause cause) noexcept {
  const Incarnation gone = session_.acceptor;
  const bool watched = watch_ && Failure{.incarnation = gone}.concerns(watch_->incarnation);
  flights_.clear();
  const bool failed = fail_all(cause, gone);
  if (failed || watched) report_dead(cause, gone);
  if (watched) watch_.reset();
  // Until someone has been told, the next send should fail at once rather than wait for a start.
  if (failed || watched || state_ < State::starting) session_ = {};
  port_missing_ = false;
  forget_path();
  close();
}

void FlowSender::close() noexcept {
  state_ = State::closed;
  token_ = Token::none;
  session_.close();
  restart(kFirstSeq);
  context_.scheduler.wake(*this);
}

void FlowSender::on_idle() noexcept {
  if (state_ != State::open && context_.now() >= active_at_ + kLinger) session_.close();
  session_.next = next_;
  linger(peer_.flow_sender);
}

}  // namespace pollux::transport
