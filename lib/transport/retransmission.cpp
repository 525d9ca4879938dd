#include "transport/retransmission.hpp"

#include <iterator>
#include <utility>

namespace pollux::transport {

void Retransmission::on_resent(Flight& flight, Instant now) noexcept {
  flight.lost = false;
  flight.resent = true;
  flight.stamped_late = false;
  flight.sent_at = now;
  may_have_repeated_ = true;
  --lost_;
  ++in_flight_;
}

Feedback Retransmission::on_ack(const Acknowledgement& ack, Instant now, RoundTrip& round_trip,
                                Duration unread) noexcept {
  Feedback feedback{.marked = ack.congested, .duplicate = ack.duplicate};
  Departure newest = arrived_;
  const Seq end = std::max(
      ack.below, ack.bitmap.empty() ? ack.below
                                    : ack.base + static_cast<std::uint32_t>(ack.bitmap.size() * 8));
  for (auto before = flights_.before_begin(); std::next(before) != flights_.end();) {
    Flight& flight = *std::next(before);
    if (flight.seq >= end) break;
    split(flight, ack.alike_from(flight.seq, flight.frames));
    if (!ack.covers(flight.seq)) {
      ++before;
      continue;
    }
    on_arrived(flight, newest, now, round_trip);
    (flight.lost ? lost_ : in_flight_) -= flight.frames;
    feedback.acked += flight.frames;
    feedback.largest =
        std::max(feedback.largest, static_cast<std::uint16_t>(flight.segment.body_size()));
    store_.free_frames += flight.frames;
    flights_.erase_after(before);
    store_.slab.destroy(&flight);
  }
  lost_from_ = nullptr;
  if (ack.probe && *ack.probe >= newest.at) {
    round_trip.add(now - *ack.probe, ack.delay + unread);
    feedback.timed = true;
    newest = {*ack.probe,
              flights_.empty() ? newest.seq : flights_.back().seq + flights_.back().frames};
  } else if (newest != arrived_) {
    // A path that seemed shorter than it is would seem to have a queue from then on.
    const Duration shortest = newest.stamped_late ? round_trip.least() : Duration{};
    round_trip.add(std::max(now - newest.at, shortest), ack.delay + unread);
    feedback.timed = true;
  }
  arrived_ = newest;
  if (ack.duplicate && std::exchange(may_have_repeated_, false)) {
    reordering_ += std::max(reordering_, round_trip.least()) / 4;
  }
  reordering_ = std::min(reordering_, 16 * round_trip.smoothed());
  feedback.lost = find_losses(now, round_trip);
  return feedback;
}

void Retransmission::on_arrived(const Flight& flight, Departure& newest, Instant now,
                                const RoundTrip& round_trip) noexcept {
  const Departure departure{flight.sent_at, flight.seq + (flight.frames - 1U), flight.stamped_late};
  if (flight.resent) {
    // Too quick for the copy: it was the first that arrived, and that says nothing of the others.
    if (now - flight.sent_at < round_trip.least()) return;
  } else if (departure < arrived_) {
    reordering_ = std::max(reordering_, (now - flight.sent_at - round_trip.latest()) * 5 / 4);
  }
  newest = std::max(newest, departure);
}

std::uint32_t Retransmission::find_losses(Instant now, const RoundTrip& round_trip) noexcept {
  deadline_ = kNever;
  std::uint32_t found = 0;
  for (Flight& flight : flights_) {
    if (Departure{flight.sent_at, flight.seq} >= arrived_) {
      // First transmissions leave in order, so none after this one has been overtaken.
      if (!flight.resent) break;
      continue;
    }
    if (flight.lost) continue;
    const Instant due =
        flight.sent_at + round_trip.latest() + std::max(reordering_, round_trip.least() / 4);
    if (due > now) {
      deadline_ = std::min(deadline_, due);
      continue;
    }
    split(flight, 1);
    mark_lost(flight);
    ++found;
  }
  // The allowance only costs time when frames are lost, so that is when it fades.
  if (found != 0) reordering_ -= reordering_ / 32;
  return found;
}

void Retransmission::split(Flight& run, std::uint32_t frames) noexcept {
  if (frames >= run.frames) return;
  Flight& rest = *store_.slab.create(run.segment, run.seq, run.frames);
  rest.sent_at = run.sent_at;
  rest.stamped_late = run.stamped_late;
  run.frames = static_cast<std::uint16_t>(frames);
  rest.skip(run.frames);
  flights_.insert_after(flights_.iterator_to(run), rest);
}

Flight* Retransmission::find(Seq seq) noexcept {
  const auto found = std::ranges::find(flights_, seq, &Flight::seq);
  return found == flights_.end() ? nullptr : &*found;
}

void Retransmission::mark_lost(Flight& flight) noexcept {
  flight.lost = true;
  --in_flight_;
  ++lost_;
  lost_from_ = nullptr;
}

Flight* Retransmission::find_lost() noexcept {
  const auto from = lost_from_ == nullptr ? flights_.begin() : flights_.iterator_to(*lost_from_);
  lost_from_ =
      &*std::find_if(from, flights_.end(), [](const Flight& flight) { return flight.lost; });
  return lost_from_;
}

void Retransmission::clear() noexcept {
  while (!flights_.empty()) store_.slab.destroy(&take_front(flights_));
  store_.free_frames += in_flight_ + lost_;
  unstamped_ = lost_from_ = nullptr;
  in_flight_ = lost_ = 0;
  deadline_ = kNever;
}

}  // namespace pollux::transport
