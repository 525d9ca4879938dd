#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include <pollux/counters.hpp>

#include "perf/timing/histogram.hpp"
#include "plan.hpp"

namespace pollux::perf {

/// What a receiver counted. Every message sent is either delivered or lost.
struct Tally {
  std::uint64_t delivered = 0;
  std::uint64_t lost = 0;
  std::uint64_t duplicated = 0;
  std::uint64_t reordered = 0;
  std::uint64_t corrupt = 0;

  Tally& operator+=(const Tally& other) noexcept {
    delivered += other.delivered;
    lost += other.lost;
    duplicated += other.duplicated;
    reordered += other.reordered;
    corrupt += other.corrupt;
    return *this;
  }

  /// Of the same messages, at another receiver: the worst one's losses, and the faults of all.
  void merge(const Tally& other) noexcept {
    const Tally worst = other.lost > lost ? other : *this;
    *this += other;
    delivered = worst.delivered;
    lost = worst.lost;
  }

  [[nodiscard]] bool keeps_promise_of(Mode mode) const noexcept {
    const bool may_lose = mode == Mode::unreliable;
    const bool may_repeat = may_lose || mode == Mode::at_least_once;
    const bool may_reorder = mode != Mode::ordered;
    return corrupt == 0 && (may_lose || lost == 0) && (may_repeat || duplicated == 0) &&
           (may_reorder || reordered == 0);
  }
};

/// What the engines spent.
struct Cost {
  std::uint64_t frames_sent = 0;
  std::uint64_t retransmits = 0;
  std::uint64_t bytes_copied = 0;

  [[nodiscard]] static Cost between(const Counters& earlier, Counters later) noexcept {
    later -= earlier;
    return {later[Counter::frames_sent], later[Counter::retransmits], later[Counter::bytes_copied]};
  }

  Cost& operator+=(const Cost& other) noexcept {
    frames_sent += other.frames_sent;
    retransmits += other.retransmits;
    bytes_copied += other.bytes_copied;
    return *this;
  }
};

/// A node's counters at one moment, and how many frames of control messages it had been given.
struct Meter {
  Counters counters;
  std::uint64_t control_frames = 0;

  [[nodiscard]] Cost since(const Meter& earlier) const noexcept {
    Cost cost = Cost::between(earlier.counters, counters);
    // Some of them may not have left yet.
    cost.frames_sent -= std::min(cost.frames_sent, control_frames - earlier.control_frames);
    return cost;
  }
};

/// How much one end has handled so far.
struct Volume {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

/// The most bytes that this process has had resident, not counting reserved hugepages.
[[nodiscard]] inline std::uint64_t peak_memory() noexcept {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) << 10U;
}

struct Result {
  Plan plan;
  Seconds elapsed{};
  std::uint64_t sent = 0;
  std::size_t servers = 1;
  /// Of the messages in a stream or a multicast; otherwise of the operations, or of the echoes,
  /// which show the faults of both ways.
  Tally tally;
  /// Of all ends together.
  Cost cost;
  /// A stream has none. A multicast's are from a send to its completion.
  std::optional<Percentiles> round_trip;
  std::uint64_t client_peak_memory = 0;
  /// The largest of any server.
  std::uint64_t server_peak_memory = 0;
};

}  // namespace pollux::perf
