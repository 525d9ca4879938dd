#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>

#include "tests/sim/model/frame.hpp"
#include "tests/sim/model/scheduler.hpp"

namespace pollux::sim {

/// What Ethernet adds to each frame: preamble, check sequence and gap.
inline constexpr std::size_t kFrameOverheadBytes = 24;

struct Cable {
  std::uint64_t bits_per_second = 100'000'000'000;
  /// One way. A round trip between two hosts crosses four of these.
  Duration delay = std::chrono::nanoseconds{2500};
};

struct LineStatistics {
  /// Taken into the queue. Bytes include `kFrameOverheadBytes`, so they compare with the rate.
  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;
  std::size_t max_depth = 0;
};

/// One direction of a cable, and the queue that feeds it. Whoever pushes keeps the queue bounded.
class Line : Pinned {
 public:
  Line(Scheduler& scheduler, const Cable& cable, std::function<void(Frame)> on_arrival);

  /// Returns when the frame will have left the queue.
  Instant push(Frame frame);

  /// Frames that are waiting or being sent.
  [[nodiscard]] std::size_t depth() const noexcept;
  /// When the depth next falls, which needs a depth above 0.
  [[nodiscard]] Instant next_departure() const noexcept;

  [[nodiscard]] const Cable& cable() const noexcept { return cable_; }
  [[nodiscard]] const LineStatistics& statistics() const noexcept { return statistics_; }

 private:
  // A small frame takes under 7 ns, so whole nanoseconds would bend the rate.
  using Picoseconds = std::chrono::duration<std::int64_t, std::pico>;

  struct Passenger {
    Frame frame;
    Instant departure;
  };

  void deliver_first();

  Scheduler& scheduler_;
  Cable cable_;
  std::function<void(Frame)> on_arrival_;
  /// The first `in_flight_` have left the queue. That count is brought up to date when asked for,
  /// which spares an alarm for each departure.
  std::pmr::deque<Passenger> frames_;
  mutable std::size_t in_flight_ = 0;
  Picoseconds busy_until_{};
  Alarm arrival_;
  LineStatistics statistics_;
};

}  // namespace pollux::sim
