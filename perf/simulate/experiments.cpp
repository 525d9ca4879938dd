#include "perf/simulate/experiments.hpp"

#include <chrono>

namespace pollux::simulate {

Contest run_contest(const Setup& setup, Span span, Duration stagger) {
  Testbed testbed{setup};
  Pinger& pinger = testbed.add_pinger();
  testbed.run_for(10 * setup.round_trip);
  Contest contest{.idle_round_trip = percentile(pinger.take_round_trips(), 0.5)};
  for (std::size_t sender = 0; sender < setup.senders; ++sender) {
    testbed.start(sender);
    if (stagger != Duration{}) testbed.world().run_for(stagger);
  }
  testbed.run_for(span.settle);
  contest.start = testbed.total();
  static_cast<void>(pinger.take_round_trips());
  contest.settled = testbed.run_for(span.measure);
  contest.p99_round_trip = percentile(pinger.take_round_trips(), 0.99);
  return contest;
}

Measurement run_flow(const Setup& setup, const sim::FaultRates& faults, Span span) {
  Testbed testbed{setup};
  testbed.world().faults().set_rates(faults);
  testbed.start();
  testbed.run_for(span.settle);
  return testbed.run_for(span.measure);
}

Measurement run_transfer(const Setup& setup, const sim::FaultRates& faults,
                         std::uint64_t messages) {
  Testbed testbed{setup};
  testbed.world().faults().set_rates(faults);
  const std::uint64_t all = testbed.sink().messages() + messages;
  testbed.source().send(messages);
  if (!testbed.world().run_until([&] { return testbed.sink().messages() >= all; },
                                 1000 * setup.round_trip + std::chrono::seconds{1})) {
    throw Error{"a transfer has stalled"};
  }
  return testbed.total();
}

Duration recover_from(Testbed& testbed, Duration outage) {
  constexpr int kMostRoundTrips = 1000;
  const Duration round_trip = testbed.setup().round_trip;
  testbed.world().faults().drop_all_for(outage);
  testbed.run_for(outage);
  for (Duration waited{}; waited < outage + kMostRoundTrips * round_trip; waited += round_trip) {
    if (testbed.run_for(round_trip).link_used() >= 0.9) return waited;
  }
  return kForever;
}

Duration time_to_report_death(const Setup& setup) {
  Testbed testbed{setup};
  testbed.start();
  testbed.run_for(20 * setup.round_trip);
  const Instant death = testbed.world().now();
  testbed.sink().host().kill();
  const Source& source = testbed.source();
  if (!testbed.world().run_until([&] { return source.bereaved_at().has_value(); })) return kForever;
  return source.bereaved_at().value_or(kNever) - death;
}

}  // namespace pollux::simulate
