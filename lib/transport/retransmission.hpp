#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/intrusive.hpp"
#include "base/slab.hpp"
#include "base/time.hpp"
#include "transport/congestion_window.hpp"
#include "transport/round_trip.hpp"
#include "transport/send_queue.hpp"

namespace pollux::transport {

/// A frame that has not been acknowledged, or a run of them from the middle of a message.
struct Flight : QueueHook {
  // Field by field: a wide copy of what was just written in parts would stall the processor.
  Flight(const Segment& carried, Seq number, std::uint16_t count = 1) noexcept
      : segment{carried.parcel, carried.offset, carried.length, carried.type, carried.ends_parcel},
        seq{number},
        frames{count} {}

  /// Lets go of the run's first frames.
  void skip(std::uint16_t count) noexcept {
    segment.offset += std::uint64_t{count} * segment.length;
    seq = seq + count;
    frames = static_cast<std::uint16_t>(frames - count);
  }

  /// Of the first frame. A run is taken apart as soon as its frames fare differently.
  Segment segment;
  Instant sent_at;
  Seq seq;
  std::uint16_t frames;
  /// Waits to be sent again.
  bool lost = false;
  bool resent = false;
  /// It may have left well before `sent_at`.
  bool stamped_late = false;
};

/// The flights of all flows. It counts frames, so that any run can be taken apart.
struct FlightStore {
  explicit FlightStore(std::size_t frames) : slab{frames}, free_frames{frames} {}

  Slab<Flight> slab;
  std::size_t free_frames;
};

/// What a receiver says, from a header and perhaps an `AckBody`.
struct Acknowledgement {
  [[nodiscard]] bool covers(Seq seq) const noexcept {
    const std::uint32_t bit = seq - base;
    return seq < below || (bit / 8 < bitmap.size() &&
                           (std::to_integer<unsigned>(bitmap[bit / 8]) >> bit % 8 & 1U) != 0);
  }

  /// How many frames from `seq` on, up to `most`, have fared as that one has.
  [[nodiscard]] std::uint32_t alike_from(Seq seq, std::uint32_t most) const noexcept {
    if (seq < below) return below - seq;
    std::uint32_t count = 1;
    while (count < most && covers(seq + count) == covers(seq)) ++count;
    return count;
  }

  Seq below;
  std::uint32_t credit = 0;
  Duration delay{};
  bool congested = false;
  bool duplicate = false;
  std::optional<Seq> taken;
  std::optional<Instant> probe;
  Seq base;
  Bytes bitmap;
};

/// The frames in flight, and which of them are lost: those that a later frame or probe has
/// overtaken by more than the path reorders.
class Retransmission : Pinned {
 public:
  explicit Retransmission(FlightStore& store) noexcept : store_{store} {}
  ~Retransmission() { clear(); }

  [[nodiscard]] bool empty() const noexcept { return flights_.empty(); }
  [[nodiscard]] Seq oldest() const noexcept { return flights_.front().seq; }
  /// Not counting the lost.
  [[nodiscard]] std::uint32_t in_flight() const noexcept { return in_flight_; }
  [[nodiscard]] std::size_t room() const noexcept { return store_.free_frames; }
  [[nodiscard]] bool can_add() const noexcept { return room() != 0; }

  /// The frame gets its time from the next `stamp`, which keeps the clock off its way out.
  [[gnu::always_inline]] const Flight& add(const Segment& segment, Seq seq,
                                           std::uint16_t frames = 1) noexcept {
    Flight& flight = *store_.slab.create(segment, seq, frames);
    store_.free_frames -= frames;
    flights_.push_back(flight);
    if (unstamped_ == nullptr) unstamped_ = &flight;
    in_flight_ += frames;
    return flight;
  }

  void stamp(Instant now, bool late = false) noexcept {
    if (unstamped_ == nullptr) return;
    for (auto at = flights_.iterator_to(*unstamped_); at != flights_.end(); ++at) {
      at->sent_at = now;
      at->stamped_late = late;
    }
    unstamped_ = nullptr;
  }

  /// The oldest frame to send again, if any.
  [[nodiscard]] Flight* next_lost() noexcept { return lost_ == 0 ? nullptr : find_lost(); }
  void on_resent(Flight& flight, Instant now) noexcept;

  /// `unread` is how long it may have lain in our own port.
  Feedback on_ack(const Acknowledgement& ack, Instant now, RoundTrip& round_trip,
                  Duration unread = {}) noexcept;

  /// When a frame that has been overtaken will count as lost.
  [[nodiscard]] Instant deadline() const noexcept { return deadline_; }
  /// Returns how many more it found.
  std::uint32_t find_losses(Instant now, const RoundTrip& round_trip) noexcept;

  [[nodiscard]] Flight* find(Seq seq) noexcept;
  void mark_lost(Flight& flight) noexcept;
  void clear() noexcept;

 private:
  /// Orders transmissions. Frames that left together share a time.
  struct Departure {
    friend bool operator==(const Departure&, const Departure&) = default;
    friend auto operator<=>(const Departure& left, const Departure& right) noexcept {
      return left.at != right.at ? left.at <=> right.at : left.seq <=> right.seq;
    }

    Instant at;
    Seq seq;
    bool stamped_late = false;
  };

  /// Leaves only the first `frames` in a run, and puts the others after it.
  void split(Flight& run, std::uint32_t frames) noexcept;
  [[nodiscard]] Flight* find_lost() noexcept;
  void on_arrived(const Flight& flight, Departure& newest, Instant now,
                  const RoundTrip& round_trip) noexcept;

  FlightStore& store_;
  /// By number. A frame leaves as soon as it is acknowledged, so a walk meets only holes before it
  /// reaches what is new.
  Queue<Flight> flights_;
  Flight* unstamped_ = nullptr;
  /// No frame before this one is lost.
  Flight* lost_from_ = nullptr;
  std::uint32_t in_flight_ = 0;
  std::uint32_t lost_ = 0;
  /// The latest transmission that is known to have arrived.
  Departure arrived_;
  Instant deadline_ = kNever;
  /// How much later than a round trip an overtaken frame has been seen to arrive.
  Duration reordering_{};
  /// A frame has been sent again since the receiver last reported a duplicate.
  bool may_have_repeated_ = false;
};

}  // namespace pollux::transport
