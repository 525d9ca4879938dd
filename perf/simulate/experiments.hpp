#pragma once

#include <cstdint>

#include "perf/simulate/testbed.hpp"

/// The runs that both the program and the tests make.
namespace pollux::simulate {

/// How long senders get to settle, and how long they are then watched.
struct Span {
  Duration settle;
  Duration measure;
};

struct Contest {
  Measurement start;
  Measurement settled;
  /// Of small messages from another host to the same receiver.
  Duration idle_round_trip;
  Duration p99_round_trip;
};

/// Senders begin `stagger` apart, and never stop.
[[nodiscard]] Contest run_contest(const Setup& setup, Span span, Duration stagger = {});

/// One flow through a switch with faults, once it has settled.
[[nodiscard]] Measurement run_flow(const Setup& setup, const sim::FaultRates& faults, Span span);

/// Sends `messages` with faults, and waits for all of them, so that no loss or repair is missing
/// from the counts. Throws `Error` if they do not arrive.
[[nodiscard]] Measurement run_transfer(const Setup& setup, const sim::FaultRates& faults,
                                       std::uint64_t messages);

/// Drops every frame for `outage`. Returns how long after its end the first round trip begins in
/// which the link is 90% used, or `kForever`.
[[nodiscard]] Duration recover_from(Testbed& testbed, Duration outage);

/// How long after its receiver's death a busy sender is told, or `kForever`.
[[nodiscard]] Duration time_to_report_death(const Setup& setup);

}  // namespace pollux::simulate
