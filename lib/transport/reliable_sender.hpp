#pragma once

#include <bit>
#include <chrono>
#include <cstdint>

#include <pollux/survey.hpp>

#include "transport/black_hole.hpp"
#include "transport/congestion_window.hpp"
#include "transport/middle_head.hpp"
#include "transport/prober.hpp"
#include "transport/retransmission.hpp"
#include "transport/sender.hpp"

namespace pollux::transport {

/// The part of an acknowledgement that any header can carry.
[[nodiscard]] inline Acknowledgement acknowledgement_in(const Header& header) noexcept {
  return {.below = header.ack,
          .credit = std::min(header.credit.value(), kMaxWindow),
          .delay = header.ack_delay.value() * kDelayUnit};
}

/// Joins the blocks that every reliable mode has: retransmission, the congestion window, credit and
/// probing. `Session` derives from it, and says how frames find their receiver:
///
///     bool prepare();                   // Whether data may flow. Sends what that takes.
///     bool may_start(Parcel&);          // For the first waiting parcel.
///     std::size_t frame_payload();
///     Header header_for(const Flight&);
///     bool send_probe();
///     bool is_opening();
///     bool is_watching();
///     void on_silence();                // The peer is dead.
///     void give_up(Cause);
///     void on_idle();                   // May destroy it.
template <class Session>
class ReliableSender : public Sender {
 public:
  ReliableSender(Context& context, PeerRecord& peer, std::size_t frame_payload, Seq first) noexcept
      : Sender{context, peer, frame_payload},
        flights_{context.flights},
        round_trip_{context.guess_round_trip()},
        window_{context.parameters.congestion, context.secrets.draw()},
        prober_{context.parameters.peer_timeout, peer.mailbox.watch_pace} {
    restart(first);
  }

  [[nodiscard]] std::uint32_t in_flight() const noexcept { return flights_.in_flight(); }
  [[nodiscard]] Survey::Peer survey() const noexcept {
    return {peer_.route.local_port, peer_.route.address(), round_trip_.smoothed(),
            window_.frames(),       in_flight(),           retransmits_};
  }

  bool transmit() noexcept final {
    if (!resolve() || !session().prepare()) [[unlikely]]
      return false;
    const bool more = resend() || send_new();
    // After the data, so that its answer covers them.
    if (probe_due_) [[unlikely]]
      probe();
    return more;
  }

  void settle() noexcept final {
    active_at_ = context_.now();
    flights_.stamp(active_at_, context_.scheduler.absence().made_late(active_at_));
    arm();
  }

  void expire() noexcept final {
    const Instant now = context_.now();
    if (!is_busy()) {
      prober_.on_progress();
      session().on_idle();
      return;
    }
    if (flights_.deadline() <= now) {
      window_.on_feedback({.lost = flights_.find_losses(now, round_trip_)}, now, round_trip_);
    }
    if (black_hole_.is_certain(context_.parameters.peer_timeout)) {
      session().give_up(Cause::frames_lost);
    } else if (prober_.deadline() <= now) {
      // A watch's slow pace would leave too few probes to outlast heavy loss.
      if (!prober_.on_due(now, std::min(patience(), prober_.slowest() / 4))) {
        session().on_silence();
      } else {
        probe_due_ = true;
        if (!peer_.resolved || prober_.silence() >= kSuspectAddress) resolve_again();
      }
    }
    if (probe_due_ || has_frames()) context_.scheduler.wake(*this);
    arm();
  }

 protected:
  /// Before the receiver has given any.
  static constexpr std::uint32_t kFirstCredit = 64;

  /// Forgets all frames, for a new flow.
  void restart(Seq first) noexcept {
    flights_.clear();
    black_hole_.on_arrival();
    next_ = acked_ = first;
    limit_ = first + kFirstCredit;
    probe_due_ = false;
  }

  /// What was learnt on the way to a failure would only hold back a fresh start.
  void forget_path() noexcept {
    round_trip_ = context_.guess_round_trip();
    window_ = CongestionWindow{context_.parameters.congestion, context_.secrets.draw()};
    prober_.on_progress();
  }

  /// False, and counted, if it speaks of frames or probes that were never sent.
  [[nodiscard]] bool is_plausible(const Acknowledgement& ack) noexcept {
    Seq end = ack.below;
    if (!ack.bitmap.empty() && ack.bitmap.back() != std::byte{}) {
      const auto last = std::to_integer<std::uint8_t>(ack.bitmap.back());
      end = ack.base + static_cast<std::uint32_t>(ack.bitmap.size() * 8) +
            -static_cast<std::uint32_t>(std::countl_zero(last));
    }
    const bool plausible = ack.below <= next_ && end <= next_ && next_ - ack.below < 1U << 30U &&
                           (!ack.probe || (*ack.probe <= context_.now() && *ack.probe >= born_));
    if (!plausible) context_.tally.add(Counter::drop_ack);
    return plausible;
  }

  /// The first half of an acknowledgement: which frames have arrived, and which are lost.
  void note_arrivals(const Acknowledgement& ack) noexcept {
    prober_.on_heard();
    // Frames that the receiver had no room for did reach it.
    if (ack.credit == 0) [[unlikely]] {
      black_hole_.on_arrival();
      peer_.path.on_no_room();
    }
    if (ack.below == acked_ && ack.bitmap.empty() && !ack.probe && !ack.duplicate) return;
    const Instant now = context_.now();
    const bool was_measured = round_trip_.measured();
    const Feedback feedback =
        flights_.on_ack(ack, now, round_trip_, context_.scheduler.absence().length());
    if (!was_measured && feedback.timed) [[unlikely]]
      context_.first_round_trips.add(round_trip_.latest());
    window_.on_feedback(feedback, now, round_trip_);
    if (feedback.acked != 0 || feedback.lost != 0 || !has_work()) prober_.on_progress();
    if (feedback.acked != 0) {
      black_hole_.on_arrival();
      peer_.path.on_arrival(feedback.largest);
    } else if (feedback.lost != 0) {
      black_hole_.on_loss(now);
    }
  }

  /// The second half: all before `below` have been accepted, and their sends may end.
  void advance(Seq below, const Acknowledgement& ack) noexcept {
    if (below >= acked_) {
      if (below != acked_) prober_.on_progress();
      acked_ = below;
      limit_ = below + ack.credit;
    }
    end_finished(ack.taken);
    if (has_frames()) context_.scheduler.wake(*this);
    arm();
  }

  /// Ends, in order, the parcels that have nothing more to wait for.
  void end_finished(std::optional<Seq> taken) noexcept {
    for (Queue<Parcel>& cut = queue_.cut(); !cut.empty() && cut.front().end <= acked_;) {
      const Parcel& parcel = cut.front();
      if (parcel.kind == Parcel::Kind::request) return;
      if (parcel.confirm && !(taken && parcel.end <= *taken)) return;
      end(take_front(cut), static_cast<std::size_t>(window_.frames()) * session().frame_payload());
      if (queue_.empty()) prober_.on_progress();
    }
  }

  [[nodiscard, gnu::always_inline]] bool is_clear_ahead() noexcept {
    return !has_frames() && flights_.can_add() && !peer_.path.is_narrow() && may_send(next_);
  }
  /// Whether the window or the credit may soon stop the flow.
  [[nodiscard]] bool is_pressed(Seq seq, std::uint32_t in_flight) const noexcept {
    return window_.is_tight(in_flight) || seq + 1 == limit_;
  }

  /// Queues a frame whose body `write` makes, if nothing of this flow is ahead of it.
  /// `record_sent_ahead` must follow.
  [[nodiscard, gnu::always_inline]] bool queue_ahead(FrameType type, auto write) noexcept {
    if (!is_clear_ahead()) return false;
    pmd::Packet packet = take_packet();
    if (!packet) return false;
    Header header = session().header_for(Flight{{.type = type}, next_});
    if (is_pressed(next_, flights_.in_flight() + 1)) header.flags |= flag::kAckNow;
    const std::byte* const end = write(header.write(net::Interface::payload_of(packet)));
    context_.interface.send(peer_.route, std::move(packet), end);
    return true;
  }

  /// For a `Submission` that `is_bare`, or a `LoneMessage`.
  [[gnu::noinline, gnu::flatten]] void record_sent_ahead(const auto& sends) noexcept {
    context_.scheduler.read_clock();
    const Flight& flight = flights_.add(queue_.whole(make_parcel(sends), next_), next_);
    ++next_;
    note_sent(flight);
    context_.tally.add(Counter::bytes_copied, flight.segment.payload_size());
    settle();
  }

  void arm() noexcept {
    const Instant now = context_.now();
    if (!is_busy()) return context_.expire_after(*this, now + kLinger);
    const bool paced = window_.paced_until() > now && has_frames();
    // Through a long gap in the pacing, only probes tell the receiver that we are still there.
    if (!paced || flights_.in_flight() != 0 ||
        window_.paced_until() > now + kLongestProbeInterval) {
      prober_.expect(now, patience());
    }
    context_.expire_by(*this, std::min({prober_.deadline(), flights_.deadline(),
                                        paced ? window_.paced_until() : kNever}));
  }

  void probe() noexcept {
    probe_due_ = false;
    if (session().send_probe()) {
      context_.tally.add(Counter::probes_sent);
    } else {
      // A dry pool is not the peer's fault.
      prober_.on_heard();
    }
  }

  void report_dead(Cause cause, Incarnation incarnation) noexcept {
    context_.tally.add(Counter::peers_dead);
    peer_.mailbox.notify({.kind = Event::Kind::peer_dead,
                          .cause = cause,
                          .peer = Peer{peer_.route.address(), incarnation}});
  }

  [[nodiscard]] bool has_work() const noexcept { return !queue_.empty(); }

  Retransmission flights_;
  RoundTrip round_trip_;
  CongestionWindow window_;
  Prober prober_;
  BlackHole black_hole_;
  Seq next_;
  Seq acked_;
  /// Where the receiver's credit ends.
  Seq limit_;
  bool probe_due_ = false;

 private:
  /// Silence for this long may mean that the peer has a new MAC address.
  static constexpr Duration kSuspectAddress = std::chrono::milliseconds{10};

  [[nodiscard]] Session& session() noexcept { return static_cast<Session&>(*this); }
  [[nodiscard]] bool is_busy() noexcept { return has_work() || session().is_watching(); }
  [[nodiscard, gnu::always_inline]] bool has_frames() noexcept {
    return !queue_.waiting().empty() || flights_.next_lost() != nullptr;
  }
  [[nodiscard]] Duration patience() noexcept {
    return has_work() || session().is_opening()
               ? round_trip_.generous() + context_.parameters.acks.delay
               : prober_.slowest();
  }

  [[nodiscard, gnu::always_inline]] bool may_send(Seq seq) noexcept {
    if (seq >= limit_) return false;
    if (window_.admits(flights_.in_flight(), context_.now())) [[likely]]
      return true;
    // Here, for by the time of `arm` the clock may have passed it.
    if (window_.paced_until() > context_.now()) {
      context_.scheduler.expire_by(*this, window_.paced_until());
    }
    return false;
  }

  /// These return true if they stopped for want of room in the interface or the pool.
  [[nodiscard]] bool resend() noexcept {
    for (Flight* flight = nullptr; (flight = flights_.next_lost()) != nullptr;) {
      if (!may_send(flight->seq)) return false;
      pmd::Packet packet = take_packet();
      if (!packet) return true;
      // A stale reading would put it before frames that have left already, which would then seem to
      // have overtaken it.
      const Instant now = context_.scheduler.read_clock();
      if (flight->resent &&
          peer_.path.on_repeated_loss(flight->segment.body_size(), flight->sent_at, now))
        context_.tally.add(Counter::paths_narrowed);
      flights_.on_resent(*flight, now);
      context_.tally.add(Counter::retransmits);
      ++retransmits_;
      send_flight(std::move(packet), *flight);
    }
    return false;
  }

  [[nodiscard]] bool send_new() noexcept {
    while (!queue_.waiting().empty()) {
      Parcel& parcel = queue_.waiting().front();
      if (!parcel.sealed && !session().may_start(parcel)) [[unlikely]]
        return false;
      if (!may_send(next_)) return false;
      const bool takes_turns =
          in_flight() >= PortTurns::kBusyFrames && context_.interface.uses_link(peer_.route);
      const std::size_t allowance = takes_turns ? context_.turns.allowance(*this) : SIZE_MAX;
      if (allowance == 0) return false;
      if (parcel.sealed && parcel.is_large() && send_middle(parcel, allowance)) continue;
      pmd::Packet packet = flights_.can_add() ? take_packet() : pmd::Packet{};
      if (!packet) return true;
      send_flight(std::move(packet), cut_next());
    }
    return false;
  }

  /// Nearly all frames of a large message differ only in their number and in where they point, so
  /// a burst of them is made in one go. Says whether it sent any.
  [[nodiscard, gnu::flatten]] bool send_middle(Parcel& parcel, std::size_t allowance) noexcept {
    net::Interface& interface = context_.interface;
    const std::size_t stride = stride_of(session().frame_payload());
    const Bytes middle = queue_.middle();
    const std::size_t most =
        std::min({std::min(middle.size(), allowance) / stride, interface.room(),
                  std::size_t{limit_ - next_}, flights_.room()});
    if (most < 2 || peer_.path.is_narrow()) return false;
    const std::size_t count =
        window_.admits_of(static_cast<std::uint32_t>(most), flights_.in_flight(), context_.now());
    if (count < 2 || !interface.uses_link(peer_.route)) return false;
    Header header = session().header_for(Flight{{.type = FrameType::more}, next_});
    if (is_pressed(next_, flights_.in_flight() + static_cast<std::uint32_t>(count)) ||
        limit_ - next_ == count)
      header.flags |= flag::kAckNow;
    const MiddleHead head{interface, peer_.route, header, stride};
    const auto send_one = [&, first = next_](pmd::Packet frame, pmd::Packet body, std::size_t i) {
      head.write(frame.data(), first + static_cast<std::uint32_t>(i));
      frame.join(MiddleHead::kSize, std::move(body));
      interface.send_addressed(std::move(frame));
    };
    if (!interface.lend_run(middle.first(count * stride), stride, send_one)) return false;
    parcel.lent = true;
    const auto frames = static_cast<std::uint16_t>(count);
    note_sent(flights_.add(queue_.next_in_middle(stride, count), next_, frames));
    next_ = next_ + frames;
    return true;
  }

  [[nodiscard]] const Flight& cut_next() noexcept {
    const Flight& flight = flights_.add(queue_.next(next_, session().frame_payload()), next_);
    ++next_;
    return flight;
  }

  void note_sent(const Flight& flight) noexcept {
    flight.segment.parcel->exposure += flight.frames;
    window_.on_sent(context_.now(), flight.frames);
    prober_.on_sent();
    if (context_.interface.uses_link(peer_.route))
      context_.turns.on_sent(flight.segment.length, flight.frames);
  }

  [[nodiscard, gnu::always_inline]] pmd::Packet take_packet() noexcept {
    return context_.interface.has_room() ? context_.interface.allocate() : pmd::Packet{};
  }

  void send_flight(pmd::Packet&& packet, const Flight& flight) noexcept {
    const Segment& segment = flight.segment;
    const Parcel& parcel = *segment.parcel;
    Header header = session().header_for(flight);
    if (segment.ends_parcel && parcel.confirm) header.flags |= flag::kConfirm;
    if ((segment.ends_parcel && parcel.kind != Parcel::Kind::request &&
         (parcel.urgent || segment.type == FrameType::more)) ||
        is_pressed(flight.seq, flights_.in_flight())) {
      header.flags |= flag::kAckNow;
    }
    note_sent(flight);
    if (peer_.path.is_narrow() && send_in_fragments(packet, header, segment)) [[unlikely]]
      return;
    send(std::move(packet), header, segment, !flight.resent);
  }

  std::uint32_t retransmits_ = 0;
  Instant born_ = context_.now();
};

}  // namespace pollux::transport
