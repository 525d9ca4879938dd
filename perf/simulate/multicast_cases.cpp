#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <utility>

#include "perf/simulate/cases.hpp"
#include "perf/simulate/subscribers.hpp"

namespace pollux::simulate {
namespace {

using namespace std::chrono_literals;

using RealClock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;

constexpr std::size_t kMebibyte = std::size_t{1} << 20U;

Duration one_unicast(Setup setup, std::size_t size) {
  setup.receivers = 1;
  return deliver_in_turn(setup, size);
}

/// Of the last receiver.
std::size_t depth_of(std::size_t receivers, std::size_t fanout) {
  std::size_t depth = 0;
  for (std::size_t place = receivers; place != 0; place = (place - 1) / fanout) ++depth;
  return depth;
}

/// What a relay spent on some messages.
struct Relayed {
  double nanoseconds = 0;
  double frames = 0;
  double bytes_copied = 0;
};

/// Times each of the simulator's events by the real clock, and adds up those in which the
/// publisher's first child received or sent a frame.
Relayed relay(Audience& audience, std::uint64_t messages, std::size_t size) {
  const sim::Host& host = audience.at(1).host();
  const auto traffic = [&host] {
    const Counters counters = host.counters();
    return counters[Counter::frames_received] + counters[Counter::frames_sent];
  };
  const Counters before = host.counters();
  audience.publisher().publish(messages, size);

  Nanoseconds spent{};
  std::uint64_t seen = traffic();
  RealClock::time_point began = RealClock::now();
  audience.catch_up([&] {
    const RealClock::time_point ended = RealClock::now();
    if (const std::uint64_t now = traffic(); std::exchange(seen, now) != now)
      spent += ended - began;
    began = RealClock::now();
  });
  Counters counters = host.counters();
  counters -= before;
  return {spent.count(), static_cast<double>(counters[Counter::frames_forwarded]),
          static_cast<double>(counters[Counter::bytes_copied])};
}

/// The least that the model's NIC takes to send a full frame, which no engine is to blame for.
double model_nanoseconds(const Setup& setup) {
  constexpr std::size_t kFullFrame = 1514;
  sim::World world{setup.world_options()};
  sim::Nic& nic = world.add_host(setup.host_options()).nic();
  std::array<pmd::Packet, 8> burst;
  Nanoseconds best = Nanoseconds::max();
  for (int round = 0; round < 1000; ++round) {
    for (pmd::Packet& packet : burst) {
      packet = world.pool().allocate();
      packet.resize(kFullFrame);
      std::fill_n(packet.data(), kFullFrame, std::byte{0});
    }
    const RealClock::time_point began = RealClock::now();
    const auto frames = static_cast<double>(nic.transmit(burst));
    best = std::min(best, (RealClock::now() - began) / frames);
    world.run_for(10us);
  }
  return best.count();
}

}  // namespace

void chain(Setup setup, Report& report) {
  constexpr std::size_t kSize = 64 * kMebibyte;
  Report::begin("one message of 64 MiB to 64 receivers, on a chain");
  const Duration unicast = one_unicast(setup, kSize);
  setup.receivers = 64;
  Audience audience{setup, 1};
  const sim::LineStatistics& root = audience.publisher().host().nic().output().statistics();
  const std::uint64_t before = root.bytes;
  const Duration time = audience.deliver(kSize);
  // Anything that it sends again while the acknowledgements come back counts too.
  audience.world().run_for(10ms);

  Report::note("one unicast", microseconds(unicast) / 1000, "ms");
  report.at_most("until the last has it", ratio(time, unicast), "x that", 1.3);
  report.at_most("the root sends, with all headers",
                 static_cast<double>(root.bytes - before) / kSize, "x the bytes", 1.1);
  report.at_most("missed, repeated or failed", static_cast<double>(audience.faults()), "", 0);
}

void tree(Setup setup, Report& report) {
  Report::begin("one message of 32 B to 1,024 receivers");
  const Duration hop = one_unicast(setup, kSmallBytes);
  Report::note("one hop, as a unicast", microseconds(hop), "us");
  setup.receivers = 1024;
  for (const std::size_t fanout : {2U, 4U, 16U}) {
    const std::size_t depth = depth_of(setup.receivers, fanout);
    report.at_most(fmt::format("the last, at fan-out {} and depth {}", fanout, depth),
                   ratio(Audience{setup, fanout}.deliver(kSmallBytes), hop), "hops",
                   static_cast<double>(depth + 1));
  }
}

void relay_death(Setup setup, Report& report) {
  constexpr std::uint64_t kMessages = 16;
  Report::begin("a relay dies in a tree of 15 receivers: the worst of 3 relays and 7 moments");
  setup.receivers = 15;
  Duration worst{};
  std::uint64_t faults = 0;
  for (const std::size_t place : {1U, 3U, 7U}) {
    // From before its first frame, through the stream, to when the group is idle.
    for (const Duration moment :
         std::initializer_list<Duration>{0us, 12us, 50us, 120us, 200us, 5ms, 700ms}) {
      Audience audience{setup, 2};
      sim::Host& victim = audience.at(place).host();
      audience.publisher().publish(kMessages, kBulkBytes);
      audience.world().run_for(moment);
      victim.kill();
      const Instant death = audience.world().now();
      audience.publisher().publish(kMessages, kBulkBytes);
      audience.catch_up();
      worst = std::max(worst, audience.world().now() - death);
      audience.world().run_for(100ms);
      faults += audience.faults();
    }
  }
  report.at_most("all have caught up, after peer_timeout and",
                 microseconds(worst - setup.host_options().peer_timeout) / 1000, "ms", 50);
  report.at_most("missed, repeated or failed", static_cast<double>(faults), "", 0);
}

void relay_cost(Setup setup, Report& report) {
  constexpr std::uint64_t kFrames = 2000;
  constexpr int kRounds = 15;
  // Makes bursts of a few frames, as a real port gives.
  setup.reaction = 1us;
  Report::begin("the model's NIC alone, in real CPU time");
  Report::note("to send a full frame", model_nanoseconds(setup), "ns");
  for (const std::size_t children : {1U, 2U, 4U}) {
    Report::begin(
        fmt::format("a relay's real CPU time at fan-out {}, with its model NIC", children));
    setup.receivers = 2 * children;
    Audience audience{setup, children};
    const std::size_t size = audience.publisher().group().frame_capacity();
    // The best round, for the machine's noise only ever adds.
    double best = std::numeric_limits<double>::max();
    double copied = 0;
    for (int round = 0; round < kRounds; ++round) {
      const Relayed relayed = relay(audience, kFrames, size);
      best = std::min(best, relayed.nanoseconds / relayed.frames);
      copied += relayed.bytes_copied;
    }
    Report::note("for each full frame", best * static_cast<double>(children), "ns");
    Report::note("for each frame and child", best, "ns");
    report.at_most("copied, of messages of one frame", copied, "B", 0);
    report.at_most("of 1 MiB, which its own member has placed",
                   relay(audience, 1, kMebibyte).bytes_copied / kMebibyte, "x", 1);
  }
}

}  // namespace pollux::simulate
