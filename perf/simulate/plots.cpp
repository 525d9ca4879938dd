#include <array>
#include <chrono>
#include <numeric>

#include "perf/simulate/cases.hpp"
#include "perf/simulate/experiments.hpp"
#include "perf/simulate/plot.hpp"
#include "perf/simulate/subscribers.hpp"

namespace pollux::simulate {
namespace {

using namespace std::chrono_literals;

double milliseconds(Duration time) { return microseconds(time) / 1000; }

Plot incast(Setup setup) {
  constexpr Duration kStep = 10us;
  setup.senders = 100;
  Testbed testbed{setup};
  testbed.start();
  Plot plot{"100 senders start together into one 128-frame queue",
            {"ms", 2, 0.25},
            {"% or frames", 140, 20},
            {{"link used, %"}, {"queue, frames"}, {"dropped, %"}}};
  for (Duration time = kStep; milliseconds(time) <= plot.x.end; time += kStep) {
    const Measurement step = testbed.run_for(kStep);
    // Frames count as they enter the queue, so one step can take more than the link carries.
    plot.lines[0].points.push_back({milliseconds(time), 100 * std::min(step.link_used(), 1.0)});
    plot.lines[1].points.push_back(
        {milliseconds(time), static_cast<double>(testbed.queue_depth())});
    plot.lines[2].points.push_back(
        {milliseconds(time), step.drops == 0 ? 0 : 100 * step.dropped()});
  }
  return plot;
}

Plot sharing(Setup setup) {
  constexpr Duration kStep = 100us;
  constexpr Duration kTurn = 2ms;
  setup.senders = 4;
  setup.open_flows_first = false;
  Testbed testbed{setup};
  Plot plot{"Four flows join, and then leave",
            {"ms", 14, 2},
            {"% of the link", 100, 20},
            {{"flow 1"}, {"flow 2"}, {"flow 3"}, {"flow 4"}}};
  for (Duration time{}; milliseconds(time) < plot.x.end; time += kStep) {
    if (const auto turn = static_cast<std::size_t>(time / kTurn); time % kTurn == Duration{}) {
      testbed.source(turn % setup.senders).send(turn < setup.senders ? UINT64_MAX : 0);
    }
    const Measurement step = testbed.run_for(kStep);
    const double frames = std::reduce(step.first_sends.begin(), step.first_sends.end());
    for (std::size_t flow = 0; flow < setup.senders; ++flow) {
      plot.lines[flow].points.push_back(
          {milliseconds(time + kStep), 100 * step.link_used() * step.first_sends[flow] / frames});
    }
  }
  return plot;
}

Plot loss(const Setup& setup) {
  Plot plot{"One flow under random loss",
            {"frames lost, %", 20, 2},
            {"%", 100, 20},
            {{"goodput, of the link"}, {"sent again"}}};
  for (const double percent : {0.0, 1.0, 2.0, 5.0, 10.0, 15.0, 20.0}) {
    const Measurement flow = run_flow(setup, {.drop = percent / 100}, {1ms, 4ms});
    plot.lines[0].points.push_back({percent, 100 * flow.goodput()});
    plot.lines[1].points.push_back({percent, 100 * flow.sent_again()});
  }
  return plot;
}

Plot multicast(Setup setup, std::size_t size, Plot plot) {
  constexpr std::array<std::size_t, 3> kFanouts{1, 2, 4};
  plot.lines = {{"fan-out 1"}, {"fan-out 2"}, {"fan-out 4"}, {"to each in turn"}};
  for (const double receivers : plot.x.ticks()) {
    setup.receivers = static_cast<std::size_t>(receivers);
    for (std::size_t line = 0; line < plot.lines.size(); ++line) {
      const Duration time = line < kFanouts.size() ? Audience{setup, kFanouts[line]}.deliver(size)
                                                   : deliver_in_turn(setup, size);
      plot.lines[line].points.push_back({receivers, microseconds(time)});
      Report::note(fmt::format("{} B to {}, {}", size, receivers, plot.lines[line].label),
                   microseconds(time), "us");
    }
  }
  return plot;
}

}  // namespace

void draw_plots(const Setup& setup, const std::filesystem::path& folder) {
  incast(setup).write_svg(folder / "incast.svg");
  sharing(setup).write_svg(folder / "sharing.svg");
  loss(setup).write_svg(folder / "loss.svg");
  multicast(setup, kSmallBytes,
            {"One message of 32 B: until the last receiver has it",
             {"receivers", 128, 2, 1},
             {"µs", 1000, 10, 1}})
      .write_svg(folder / "multicast-small.svg");
  multicast(setup, std::size_t{4} << 20U,
            {"One message of 4 MiB: until the last receiver has it",
             {"receivers", 64, 2, 1},
             {"µs", 32000, 2, 250}})
      .write_svg(folder / "multicast-large.svg");
}

}  // namespace pollux::simulate
