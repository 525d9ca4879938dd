#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "capture/pcapng.hpp"
#include "channel/capture_ring.hpp"
#include "client/connection.hpp"

namespace pollux::capture {

/// The frames of all of a daemon's engines, in the order of their times.
class Feed {
 public:
  /// Starts the capture. Throws `Error`.
  Feed(const std::string& socket, std::size_t snap_length);

  [[nodiscard]] const std::vector<Interface>& interfaces() const noexcept { return interfaces_; }

  /// Lets `take` go on up to the present. Throws `Error` if the daemon has gone, and `take` then
  /// gives all that is left.
  void catch_up();
  /// Lends `use` the next frame. False if there is none.
  bool take(const std::function<void(const Frame&)>& use);

  /// Frames that have found a ring full.
  [[nodiscard]] std::uint64_t missed() const noexcept;

 private:
  struct Source {
    Source(const Descriptor& file, std::uint32_t port_interface)
        : memory{sizeof(channel::CaptureMemory), file},
          ring{*memory.as<channel::CaptureMemory>()},
          interface{port_interface} {}

    Mapping memory;
    channel::CaptureReader ring;
    std::uint32_t interface;
    /// Before the last frame that was taken.
    std::uint64_t missed = 0;
  };

  void add_source(std::uint8_t engine, std::size_t snap_length);
  [[nodiscard]] channel::ClockPair read_clocks();
  [[nodiscard]] Duration since_epoch(Instant time) const noexcept;

  client::Connection daemon_;
  std::vector<Interface> interfaces_;
  std::deque<Source> sources_;
  /// The engines' clock drifts against the wall's, so times are placed between two readings.
  channel::ClockPair earlier_;
  channel::ClockPair later_;
  /// Frames after this wait for the next reading.
  Instant horizon_;
};

}  // namespace pollux::capture
