#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <queue>
#include <vector>

#include "tests/sim/model/faults.hpp"
#include "tests/sim/model/line.hpp"

namespace pollux::sim {

inline constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

struct SwitchOptions {
  /// The most frames in one output queue, and in all of them together.
  std::size_t queue_frames = 1024;
  std::size_t shared_frames = kUnlimited;
  /// A frame that finds this many ahead of it gets an ECN mark.
  std::size_t mark_frames = kUnlimited;
};

/// A port of the switch, and the line from it to a host.
struct SwitchPort {
  SwitchPort(Scheduler& scheduler, const Cable& cable, std::function<void(Frame)> to_host)
      : output{scheduler, cable, std::move(to_host)} {}

  Line output;
  /// Frames that found the output queue or the shared buffer full.
  std::uint64_t drops = 0;
  std::uint64_t marks = 0;
  /// Frames pass only between ports on the same side of a partition.
  unsigned side = 0;
};

/// One store-and-forward switch that knows every host's MAC address.
class Network : Pinned {
 public:
  Network(Scheduler& scheduler, const SwitchOptions& options, Seed seed);

  [[nodiscard]] SwitchPort& connect(const pmd::MacAddress& mac, const Cable& cable,
                                    const std::function<void(Frame)>& to_host);

  /// A frame that has come up a host's cable.
  void receive(Frame frame) { faults_.apply(std::move(frame)); }
  /// Queues a frame for its destination, past the faults and the filters.
  void inject(const Frame& frame) { forward(copy(frame)); }

  [[nodiscard]] Faults& faults() noexcept { return faults_; }

 private:
  [[nodiscard]] Frame copy(const Frame& frame) { return {{frame.bytes, scheduler_.memory()}}; }
  void forward(Frame frame);
  void enqueue(SwitchPort& port, Frame frame);
  [[nodiscard]] bool shared_buffer_full();

  Scheduler& scheduler_;
  SwitchOptions options_;
  Faults faults_;
  std::map<pmd::MacAddress, SwitchPort> ports_;
  /// When each frame in the shared buffer leaves it. Kept only if that has a limit.
  std::priority_queue<Instant, std::vector<Instant>, std::greater<>> departures_;
};

}  // namespace pollux::sim
