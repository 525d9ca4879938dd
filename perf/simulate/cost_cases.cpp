#include <algorithm>
#include <chrono>
#include <ctime>
#include <deque>
#include <fstream>
#include <limits>
#include <string>

#include "perf/simulate/cases.hpp"
#include "perf/simulate/experiments.hpp"
#include "transport/datagram_sender.hpp"
#include "transport/flow_sender.hpp"
#include "transport/unreliable_sender.hpp"

namespace pollux::simulate {
namespace {

using namespace std::chrono_literals;

/// The process's private memory that is in RAM.
double resident_bytes() {
  std::ifstream rollup{"/proc/self/smaps_rollup"};
  for (std::string word; rollup >> word;) {
    if (double kibibytes = 0; word == "Anonymous:" && rollup >> kibibytes) return kibibytes * 1024;
  }
  throw Error{"cannot read the resident size from /proc/self/smaps_rollup"};
}

/// Real CPU time for each message, over both engines, both applications and the model.
double nanoseconds_per_message(sim::World& world, std::deque<Pinger>& pingers) {
  const auto count_messages = [&pingers] {
    std::size_t messages = 0;
    for (Pinger& pinger : pingers) messages += 2 * pinger.take_round_trips().size();
    return static_cast<double>(messages);
  };
  count_messages();
  const std::clock_t began = std::clock();
  world.run_for(2ms);
  return 1e9 * static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC / count_messages();
}

/// An echo server, and flows that keep it busy while `pingers` has any.
struct Service {
  explicit Service(const Setup& setup)
      : world{setup.world_options()},
        echo{world.add_host(setup.host_options()), Mode::ordered},
        client{world.add_host(setup.host_options())} {}

  void add_active_flows() {
    while (pingers.size() < 16) pingers.emplace_back(client, Mode::ordered, echo.peer());
    world.run_for(1ms);
  }

  /// Each sends one message and gets its echo. Their host then restarts, which frees its memory and
  /// tells the server nothing.
  void add_idle_peers(const Setup& setup, std::size_t peers) {
    constexpr std::size_t kAtOnce = 250;
    constexpr std::size_t kPerHost = 50'000;
    constexpr std::size_t kFirstPort = 1024;
    sim::Host* host = nullptr;
    for (std::size_t added = 0; added < peers;) {
      if (added % kPerHost == 0) host = &world.add_host(setup.host_options());
      std::deque<Endpoint> endpoints;
      for (; endpoints.size() < kAtOnce; ++added) {
        const auto port = static_cast<std::uint16_t>(kFirstPort + added % kPerHost);
        if (endpoints.emplace_back(host->open({.port = port})).try_send(echo.peer(), Bytes{}) !=
            Status::ok) {
          throw Error{"a first send was refused"};
        }
      }
      world.run_for(20ms);
      host->restart();
      for (Endpoint& endpoint : endpoints) static_cast<void>(endpoint.close(Duration{}));
    }
    world.run_for(3 * transport::kLinger);
  }

  sim::World world;
  Echo echo;
  sim::Host& client;
  std::deque<Pinger> pingers;
};

struct Latencies {
  Duration first_message;
  Duration p50;
  Duration p99;
  double lost;
};

Latencies latencies_of(const Setup& setup) {
  Testbed testbed{setup};
  Latencies latencies{};
  {
    // A new endpoint on a host that already knows its peer's MAC address.
    const std::uint64_t before = testbed.sink().messages();
    const Instant began = testbed.world().now();
    Source source{testbed.source().host(), setup.mode, testbed.sink().peer()};
    source.greet();
    const bool arrived =
        testbed.world().run_until([&] { return testbed.sink().messages() > before; });
    latencies.first_message = arrived ? testbed.world().now() - began : kForever;
  }
  Pinger& pinger = testbed.add_pinger();
  testbed.world().faults().set_rates({.drop = 0.01});
  std::vector<Duration> round_trips;
  while (round_trips.size() < 20'000) {
    testbed.run_for(10ms);
    std::ranges::copy(pinger.take_round_trips(), std::back_inserter(round_trips));
  }
  const auto pings = static_cast<double>(round_trips.size());
  latencies.lost = static_cast<double>(std::erase(round_trips, kForever)) / pings;
  latencies.p50 = percentile(round_trips, 0.5);
  latencies.p99 = percentile(round_trips, 0.99);
  return latencies;
}

std::size_t sender_bytes(Mode mode) {
  if (mode == Mode::unreliable) return sizeof(transport::UnreliableSender);
  return mode == Mode::at_least_once ? sizeof(transport::DatagramSender)
                                     : sizeof(transport::FlowSender);
}

}  // namespace

void idle_peers(Setup setup, Report& report) {
  constexpr std::size_t kPeers = 100'000;
  Report::begin("100,000 idle peers on one engine");
  Service crowded{setup};
  const double before = resident_bytes();
  crowded.add_idle_peers(setup, kPeers);
  const double growth = resident_bytes() - before;

  Service empty{setup};
  empty.add_active_flows();
  crowded.add_active_flows();
  // In turns, and the best of each, for the machine's noise only ever adds.
  double with = std::numeric_limits<double>::max();
  double without = with;
  for (int turn = 0; turn < 40; ++turn) {
    with = std::min(with, nanoseconds_per_message(crowded.world, crowded.pingers));
    without = std::min(without, nanoseconds_per_message(empty.world, empty.pingers));
  }
  const Counters counters = crowded.echo.host().counters();
  report.at_least(
      "peers that the engine holds",
      static_cast<double>(counters[Counter::peers_created] - counters[Counter::peers_retired]) /
          1000,
      "thousand", 100);
  report.at_most("resident memory for each", growth / kPeers, "B", 256);
  Report::note("CPU time for a message, without them", without, "ns");
  report.at_most("with them", with / without, "x that", 1.1);
}

void modes(Setup setup, Report& /*report*/) {
  fmt::print(
      "| mode | idle peer | active sender | active receiver | first message | round trip "
      "| p99 at 1% loss | unanswered |\n|---|--:|--:|--:|--:|--:|--:|--:|\n");
  for (const Mode mode : {Mode::unreliable, Mode::at_least_once, Mode::unordered, Mode::ordered}) {
    setup.mode = mode;
    const Latencies latencies = latencies_of(setup);
    const bool has_flow = mode == Mode::ordered || mode == Mode::unordered;
    const std::size_t record = sizeof(transport::PeerRecord);
    fmt::print("| `{}` | {} B | {} B | {} B | {:.1f} µs | {:.1f} µs | {:.1f} µs | {:.1f}% |\n",
               to_string(mode), has_flow ? record : 0, record + sender_bytes(mode),
               has_flow ? record + sizeof(transport::Receiver) : 0,
               microseconds(latencies.first_message), microseconds(latencies.p50),
               microseconds(latencies.p99), 100 * latencies.lost);
  }
}

}  // namespace pollux::simulate
