#include <algorithm>
#include <chrono>
#include <string_view>

#include "perf/simulate/cases.hpp"
#include "perf/simulate/experiments.hpp"

namespace pollux::simulate {
namespace {

using namespace std::chrono_literals;

constexpr Span kShortSpan{1ms, 4ms};
constexpr Span kCrowdedSpan{2ms, 5ms};
constexpr std::uint64_t kTransferMessages = 1000;

}  // namespace

void one_flow(Setup setup, Report& report) {
  Report::begin("one flow, no loss");
  report.at_least("goodput", 100 * run_flow(setup, {}, kShortSpan).goodput(), "% of link", 90);
  setup.round_trip = 1ms;
  report.at_least("goodput on a 1 ms path, from 10 ms on",
                  100 * run_flow(setup, {}, {10ms, 15ms}).goodput(), "% of link", 90);
}

void incast_100(Setup setup, Report& report) {
  Report::begin("100 senders into one 128-frame queue");
  setup.senders = 100;
  const Contest contest = run_contest(setup, kCrowdedSpan);
  report.at_least("link used", 100 * contest.settled.link_used(), "%", 90);
  report.at_least("Jain fairness", contest.settled.fairness(), "", 0.95);
  report.at_most("dropped once settled", 100 * contest.settled.dropped(), "%", 1);
  Report::note("dropped at the start, for each sender", contest.start.drops / 100, "frames");
  report.at_most("p99 of 32 B messages beside them",
                 ratio(contest.p99_round_trip, contest.idle_round_trip), "x idle", 2);
}

void incast_1000(Setup setup, Report& report) {
  Report::begin("1,000 senders into one 128-frame queue");
  setup.senders = 1000;
  const Contest contest = run_contest(setup, {2ms, 8ms});
  report.at_least("link used", 100 * contest.settled.link_used(), "%", 85);
  report.at_most("dropped once settled", 100 * contest.settled.dropped(), "%", 5);
  Report::note("dropped at the start, for each sender", contest.start.drops / 1000, "frames");
}

void random_loss(Setup setup, Report& report) {
  const double lossless = run_flow(setup, {}, kShortSpan).goodput();
  for (const auto& [rate, target] : {std::pair{0.001, 95.0}, {0.01, 85.0}, {0.05, 60.0}}) {
    Report::begin(fmt::format("one flow at {:g}% random loss", 100 * rate));
    report.at_least("goodput",
                    100 * run_flow(setup, {.drop = rate}, kShortSpan).goodput() / lossless,
                    "% of lossless", target);
    const Measurement transfer = run_transfer(setup, {.drop = rate}, kTransferMessages);
    report.at_most("frames sent again", transfer.retransmits / transfer.lost, "x lost", 1.2);
  }
}

void outages(Setup setup, Report& report) {
  constexpr double kFewRoundTrips = 8;
  Report::begin("bursts that take every frame, probes and acknowledgements too");
  Testbed testbed{setup};
  testbed.start();
  const auto worst_of_five = [&](Duration outage) {
    Duration worst{};
    for (int count = 0; count < 5; ++count) {
      testbed.run_for(300us);
      worst = std::max(worst, recover_from(testbed, outage + count * outage / 50));
    }
    return ratio(worst, setup.round_trip);
  };
  for (const Duration outage : {20us, 100us, 1000us}) {
    report.at_most(fmt::format("back to full rate after {:g} us", microseconds(outage)),
                   worst_of_five(outage), "round trips", kFewRoundTrips);
  }
  // Probes thin out in a long silence, so its end is seen later.
  Report::note("back to full rate after 10 ms", worst_of_five(10ms), "round trips");
  Report::note("back to full rate after 1 s", worst_of_five(1s), "round trips");
  report.at_most("declared dead", testbed.total().peers_dead, "times", 0);
}

void reordering(Setup setup, Report& report) {
  Report::begin("30% of frames held back, no loss");
  for (const Duration delay : {20us, 100us}) {
    const Measurement flow = run_flow(setup, {.reorder = 0.3, .reorder_delay = delay}, {0ms, 10ms});
    report.at_most(fmt::format("by up to {:g} us: sent again", microseconds(delay)),
                   100 * flow.sent_again(), "%", 1);
    Report::note("goodput", 100 * flow.goodput(), "% of link");
  }
}

void death(Setup setup, Report& report) {
  Report::begin("a peer dies");
  report.at_most("reported after",
                 ratio(time_to_report_death(setup), setup.host_options().peer_timeout), "x timeout",
                 1.1);
}

void neighbours(Setup setup, Report& /*report*/) {
  fmt::print(
      "| case | link used | dropped | fairness | p99 beside them |\n|---|--:|--:|--:|--:|\n");
  const auto row = [&setup](std::string_view name, std::size_t senders, auto change,
                            Span span = kCrowdedSpan, Duration stagger = {}) {
    Setup changed = setup;
    changed.senders = senders;
    change(changed);
    const Contest contest = run_contest(changed, span, stagger);
    fmt::print("| {} senders{} | {:.0f}% | {:.2f}% | {:.2f} | {:.0f} µs |\n", senders, name,
               100 * contest.settled.link_used(), 100 * contest.settled.dropped(),
               contest.settled.fairness(), microseconds(contest.p99_round_trip));
  };
  for (const std::size_t senders : {2U, 10U, 300U}) row("", senders, [](Setup& /*same*/) {});
  const auto join_late = [](Setup& to) { to.open_flows_first = false; };
  row(", joining 200 µs apart", 10, join_late, kCrowdedSpan, 200us);
  row(", joining 20 µs apart", 100, join_late, kCrowdedSpan, 20us);
  row(", `at-least-once`", 100, [](Setup& to) { to.mode = Mode::at_least_once; });
  row(", 25 Gb/s", 100, [](Setup& to) { to.bits_per_second = 25 * kGigabit; }, {8ms, 8ms});
  row(", 10 Gb/s", 100, [](Setup& to) { to.bits_per_second = 10 * kGigabit; }, {20ms, 20ms});
  row(", into a 10 Gb/s link", 10, [](Setup& to) { to.receiver_bits_per_second = 10 * kGigabit; });
  row(", 4 receivers that share 256 frames", 100, [](Setup& to) {
    to.receivers = 4;
    to.network.shared_frames = 256;
  });
  row(", a 24-frame queue", 10, [](Setup& to) { to.network.queue_frames = 24; });
  row(", a 1 ms path", 4, [](Setup& to) { to.round_trip = 1ms; }, {30ms, 10ms});
}

}  // namespace pollux::simulate
