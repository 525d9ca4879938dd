#pragma once

#include <cstddef>
#include <deque>
#include <functional>

#include "base/pinned.hpp"
#include "pmd-glue/packet_ring.hpp"

namespace pollux::net {

class Crew;

/// One engine's place among those of its address.
struct Seat {
  /// Null if it has no siblings.
  Crew* crew = nullptr;
  std::size_t index = 0;
  /// Otherwise a sibling sends and receives for it.
  bool has_queue = true;
};

/// The engines that share one address and one port, and the rings between them. Any thread may call
/// it. It must outlive the engines, and the port's pool must outlive it.
class Crew : Pinned {
 public:
  struct Shape {
    std::size_t engines = 1;
    /// The first engines have one each.
    std::size_t queues = 1;
    /// Of the port's pool, for the engines and the rings together.
    std::size_t packets = 0;
  };
  /// Tells an engine that there are frames in one of its rings. It must not block.
  using Wake = std::function<void(std::size_t engine)>;

  Crew(const Shape& shape, Wake wake);

  [[nodiscard]] std::size_t size() const noexcept { return shape_.engines; }
  [[nodiscard]] Seat seat(std::size_t engine) noexcept {
    return {size() > 1 ? this : nullptr, engine, engine < shape_.queues};
  }
  /// The queue pair that an engine's frames leave by, and so the engine that sends them.
  [[nodiscard]] std::size_t queue_of(std::size_t engine) const noexcept {
    return engine % shape_.queues;
  }
  /// How many packets each engine may hold, whatever the others and the rings do.
  [[nodiscard]] std::size_t packets_each() const noexcept;

  /// Frames for the engine's ports that a sibling has received.
  [[nodiscard]] pmd::PacketRing& arrivals(std::size_t engine) noexcept { return arrivals_[engine]; }
  /// Frames that wait for a queue pair, from siblings without one.
  [[nodiscard]] pmd::PacketRing& departures(std::size_t queue) noexcept {
    return departures_[queue];
  }
  void wake(std::size_t engine) const noexcept { wake_(engine); }

 private:
  Shape shape_;
  Wake wake_;
  std::deque<pmd::PacketRing> arrivals_;
  std::deque<pmd::PacketRing> departures_;
};

}  // namespace pollux::net
