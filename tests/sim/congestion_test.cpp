#include <catch2/catch.hpp>

#include <chrono>

#include "perf/simulate/experiments.hpp"

namespace pollux::simulate {
namespace {

using namespace std::chrono_literals;

constexpr Span kBrief{500us, 1ms};

TEST_CASE("one flow fills its link", "[congestion]") {
  const Duration reaction = GENERATE(0us, 1us);
  CHECK(run_flow({.reaction = reaction}, {}, kBrief).goodput() >= 0.9);
}

TEST_CASE("hosts that poll seldom keep most of their link", "[congestion]") {
  const Duration reaction = GENERATE(2us, 3us, 10us);
  CHECK(run_flow({.reaction = reaction}, {}, kBrief).goodput() >= 0.7);
}

TEST_CASE("a host that keeps losing its core is not taken for a queue", "[congestion]") {
  const bool receiver_stalls = GENERATE(false, true);
  Testbed testbed{
      {.bits_per_second = kGigabit, .mode = GENERATE(Mode::ordered, Mode::at_least_once)}};
  sim::Host& host = receiver_stalls ? testbed.sink().host() : testbed.source().host();
  // It gets only a moment at a time, so every round trip has a stall in it.
  const auto share_core = [&] {
    for (int slice = 0; slice < 100; ++slice) {
      host.pause();
      testbed.run_for(1ms);
      host.resume();
      testbed.run_for(5us);
    }
  };
  testbed.start();
  share_core();
  const Measurement before = testbed.total();

  share_core();

  CHECK((testbed.total() -= before).goodput() >= 0.5);
}

TEST_CASE("one flow fills a 1 ms path within eleven round trips", "[congestion]") {
  CHECK(run_flow({.round_trip = 1ms}, {}, {11ms, 6ms}).goodput() >= 0.9);
}

TEST_CASE("100 senders share one short queue, and leave room for small messages", "[congestion]") {
  const std::size_t mark_frames = GENERATE(as<std::size_t>{}, sim::kUnlimited, 20);
  const Mode mode = GENERATE(Mode::ordered, Mode::at_least_once);
  const Contest contest = run_contest(
      {.senders = 100, .network = {.queue_frames = 128, .mark_frames = mark_frames}, .mode = mode},
      {2ms, 3ms});
  CHECK(contest.settled.link_used() >= 0.9);
  CHECK(contest.settled.fairness() >= 0.95);
  CHECK(contest.settled.dropped() < 0.01);
  CHECK(contest.p99_round_trip <= 2 * contest.idle_round_trip);
}

TEST_CASE("more senders than the path and its queue hold frames still fit", "[congestion]") {
  const Contest contest = run_contest({.senders = 300}, {2ms, 2ms});
  CHECK(contest.settled.link_used() >= 0.9);
  CHECK(contest.settled.dropped() < 0.01);
}

TEST_CASE("flows that join a busy link get their share and no more", "[congestion]") {
  const Contest contest =
      run_contest({.senders = 10, .open_flows_first = false}, {2ms, 3ms}, 200us);
  CHECK(contest.settled.link_used() >= 0.9);
  CHECK(contest.settled.fairness() >= 0.9);
}

TEST_CASE("ECN keeps a queue that is shorter than the target from overflowing", "[congestion]") {
  const auto dropped = [](std::size_t mark_frames) {
    return run_contest({.senders = 10, .network = {.queue_frames = 24, .mark_frames = mark_frames}},
                       {1ms, 2ms})
        .settled.dropped();
  };
  CHECK(dropped(8) < dropped(sim::kUnlimited) / 2);
}

TEST_CASE("random loss costs little, and only what is lost is sent again", "[congestion]") {
  const double rate = GENERATE(0.01, 0.05);
  const Measurement transfer = run_transfer({}, {.drop = rate}, 300);
  CHECK(transfer.goodput() >= 0.8);
  CHECK(transfer.retransmits > 100);
  CHECK(transfer.retransmits <= transfer.lost);
}

TEST_CASE("all holes on a long path are repaired together", "[congestion]") {
  // 1,840 frames: seven round trips to ramp up, and a few to repair the repairs.
  constexpr Duration kRoundTrip = 250ms;
  const Setup setup{.round_trip = kRoundTrip};
  const Measurement transfer = run_transfer(setup, {.drop = 0.1}, 40);
  const double seconds = transfer.capacity_bytes * 8 / static_cast<double>(setup.bits_per_second);
  CHECK(transfer.retransmits > 150);
  CHECK(seconds < 30 * std::chrono::duration<double>{kRoundTrip}.count());
}

TEST_CASE("reordering is not taken for loss", "[congestion]") {
  const double drop = GENERATE(0.0, 0.01);
  const Measurement transfer = run_transfer({}, {.drop = drop, .reorder = 0.3}, 300);
  CHECK(transfer.sent_again() < drop + 0.01);
}

TEST_CASE("reordering that a new flow has yet to learn of does not close its window",
          "[congestion]") {
  const Setup setup{.seed = sim::Seed{GENERATE(range(1U, 13U))}};
  const Measurement flow = run_flow(setup, {.reorder = 0.3, .reorder_delay = 100us}, {1ms, 1ms});
  CHECK(flow.goodput() > 0.05);
}

TEST_CASE("a flow is back at full rate soon after an outage", "[congestion]") {
  Testbed testbed{{}};
  testbed.start();
  for (const Duration outage : {20us, 100us, 1000us}) {
    testbed.run_for(300us);
    CHECK(recover_from(testbed, outage) <= 8 * testbed.setup().round_trip);
  }
  CHECK(testbed.total().peers_dead == 0);
}

TEST_CASE("a flow that opens behind another's queue does not starve it", "[congestion]") {
  const Setup setup;
  sim::World world{setup.world_options()};
  sim::Host& receiver = world.add_host(setup.host_options());
  sim::Host& sender = world.add_host(setup.host_options());
  const bool share_a_port = GENERATE(true, false);
  const Sink early_sink{receiver};
  const Sink late_sink{receiver};
  Source early{sender, Mode::ordered, early_sink.peer()};
  early.send(UINT64_MAX);
  world.run_for(GENERATE(1000us, 1100us, 1200us));
  Source late{share_a_port ? sender : world.add_host(setup.host_options()), Mode::ordered,
              late_sink.peer()};
  late.send(UINT64_MAX);
  world.run_for(4ms);

  const auto early_before = static_cast<double>(early_sink.bytes());
  const auto late_before = static_cast<double>(late_sink.bytes());
  world.run_for(4ms);
  const double ratio = (static_cast<double>(early_sink.bytes()) - early_before) /
                       (static_cast<double>(late_sink.bytes()) - late_before);

  CHECK(std::max(ratio, 1 / ratio) < (share_a_port ? 1.05 : 3));
}

}  // namespace
}  // namespace pollux::simulate
