#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "perf/simulate/traffic.hpp"

namespace pollux::simulate {

inline constexpr std::uint64_t kGigabit = 1'000'000'000;

/// The network and its hosts. Every setting of Pollux keeps its default.
struct Setup {
  std::size_t senders = 1;
  /// The senders take them in turn.
  std::size_t receivers = 1;
  std::uint64_t bits_per_second = 100 * kGigabit;
  /// Of the receivers' links, if they are slower.
  std::optional<std::uint64_t> receiver_bits_per_second;
  Duration round_trip = std::chrono::microseconds{10};
  sim::SwitchOptions network{.queue_frames = 128};
  Duration reaction{};
  Mode mode = Mode::ordered;
  /// Otherwise a sender first measures its path when it starts, with the others' queue in it.
  bool open_flows_first = true;
  sim::Seed seed{1};

  [[nodiscard]] sim::WorldOptions world_options() const;
  [[nodiscard]] sim::HostOptions host_options() const;
};

/// What happened in a stretch of time.
struct Measurement {
  /// Of the receivers' links: all frames with their overhead, and delivered messages alone.
  [[nodiscard]] double link_used() const noexcept { return wire_bytes / capacity_bytes; }
  [[nodiscard]] double goodput() const noexcept { return payload_bytes / capacity_bytes; }
  /// Of the frames that came to the receivers' queues.
  [[nodiscard]] double dropped() const noexcept { return drops / (drops + queued); }
  /// Of the frames that the senders sent for the first time.
  [[nodiscard]] double sent_again() const noexcept;
  /// Jain's index of those frames: 1 if all senders sent the same, 1/n if only one sent.
  [[nodiscard]] double fairness() const noexcept;

  Measurement& operator-=(const Measurement& earlier) noexcept;

  double capacity_bytes = 0;
  double wire_bytes = 0;
  double payload_bytes = 0;
  double queued = 0;
  double drops = 0;
  /// The senders' frames that never came to a receiver's queue, or have yet to.
  double lost = 0;
  double retransmits = 0;
  double peers_dead = 0;
  /// For each sender.
  std::vector<double> first_sends;
};

/// Bulk senders and their receivers on one switch, still idle.
class Testbed : Pinned {
 public:
  explicit Testbed(const Setup& setup);

  /// All senders begin at the same instant, and never run out of messages.
  void start();
  void start(std::size_t sender) { sources_[sender].send(UINT64_MAX); }
  /// Small messages from one more host to the first receiver's, once that flow is open.
  Pinger& add_pinger();

  /// Lets `time` pass.
  Measurement run_for(Duration time);
  /// Since the flows were opened.
  [[nodiscard]] Measurement total() const;

  [[nodiscard]] const Setup& setup() const noexcept { return setup_; }
  [[nodiscard]] sim::World& world() noexcept { return world_; }
  [[nodiscard]] Source& source(std::size_t sender = 0) noexcept { return sources_[sender]; }
  [[nodiscard]] Sink& sink() noexcept { return sinks_.front(); }
  [[nodiscard]] std::size_t queue_depth() {
    return sink().host().nic().switch_port().output.depth();
  }

 private:
  [[nodiscard]] Measurement read() const;

  Setup setup_;
  sim::World world_;
  Instant began_;
  std::deque<Sink> sinks_;
  std::deque<Source> sources_;
  std::optional<Echo> echo_;
  std::optional<Pinger> pinger_;
  Measurement opened_;
};

}  // namespace pollux::simulate
