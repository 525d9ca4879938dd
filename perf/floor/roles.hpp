#pragma once

#include <cstddef>

#include "perf/timing/histogram.hpp"
#include "perf/timing/ticks.hpp"
#include "raw_port.hpp"
#include "span.hpp"

namespace pollux::perf {

/// What Ethernet, IPv4, UDP and a transport would take of each frame.
inline constexpr std::size_t kHeaderBytes = 64;

struct Traffic {
  std::size_t frame_bytes = 96;
  /// How much memory `lend` and `place` cycle over.
  std::size_t span_bytes = std::size_t{1} << 20U;
  Seconds duration{1};
};

struct Throughput {
  double frames_per_s = 0;
  double goodput_gbps = 0;
};

// Each throws `std::runtime_error` if the other end is missing.

/// Sends one frame at a time and waits for it to come back.
[[nodiscard]] Percentiles ping(RawPort& port, const Traffic& traffic);
/// Returns pings until something else comes, or nothing more.
void echo(RawPort& port);

/// Sends frames whose payload nobody writes.
void blast(RawPort& port, const Traffic& traffic);
/// Counts frames without reading their payload.
[[nodiscard]] Throughput sink(RawPort& port);

/// Sends a span of memory without copying it, as external segments behind a header.
void lend(RawPort& port, const Traffic& traffic, Span& source);
/// Copies each payload to its place in a span of memory.
[[nodiscard]] Throughput place(RawPort& port, Span& target);

/// Waits, off the port, for the answering end to leave: memif crashes a burst that races with that.
void linger(const RawPort& port);

}  // namespace pollux::perf
