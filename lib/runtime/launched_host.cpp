#include "runtime/launched_host.hpp"

#include <algorithm>
#include <utility>

#include "base/backoff.hpp"
#include "base/numa.hpp"
#include "base/steering.hpp"
#include "pmd-glue/log.hpp"
#include "runtime/poller.hpp"
#include "runtime/watchdog.hpp"

namespace pollux::runtime {
namespace {

constexpr std::size_t kEthernetHeaderBytes = 14;

bool chooses_inline(Progress progress, const pmd::Eal& eal) noexcept {
  return progress == Progress::automatic ? eal.worker_lcores().empty()
                                         : progress == Progress::inlined;
}

std::vector<Ipv4> hosts_of(const std::vector<Subnet>& subnets) {
  std::vector<Ipv4> hosts(subnets.size());
  std::ranges::transform(subnets, hosts.begin(), &Subnet::host);
  return hosts;
}

/// Workers that the user has named are dealt out among the ports. Without that every CPU is a
/// worker, and one engine a port leaves the others to the application.
std::size_t count_engines(Progress progress, const pmd::Eal& eal, std::size_t port,
                          std::size_t ports) noexcept {
  if (chooses_inline(progress, eal) || !eal.has_chosen_lcores()) return 1;
  const std::size_t workers = eal.worker_lcores().size();
  return std::clamp<std::size_t>((workers + ports - 1 - port) / ports, 1, kMaxEngines);
}

std::size_t count_threads(Progress progress, const pmd::Eal& eal, std::size_t ports) noexcept {
  if (chooses_inline(progress, eal)) return 1;
  std::size_t engines = 0;
  for (std::size_t port = 0; port < ports; ++port)
    engines += count_engines(progress, eal, port, ports);
  return std::clamp<std::size_t>(eal.worker_lcores().size(), 1, engines);
}

/// For the thread that polls the port, once it is pinned.
void warn_if_far(const pmd::Port& port) {
  const NumaNode near = port.pool().node();
  const NumaNode here = this_thread_node();
  if (near == NumaNode::any || here == NumaNode::any || here == near) return;
  const std::string wanted = std::to_string(std::to_underlying(near));
  pmd::log(pmd::Severity::warning,
           "a core of NUMA node " + std::to_string(std::to_underlying(here)) + " polls " +
               port.name() + ", which is on node " + wanted + ": give -l the CPUs in " +
               "/sys/devices/system/node/node" + wanted + "/cpulist");
}

}  // namespace

LaunchedHost::LaunchedHost(const Settings& settings, std::vector<Subnet> subnets, pmd::Ports ports)
    : ports_{std::max<std::size_t>(subnets.size(), 1)},
      platform_{settings.eal,
                {.ports = subnets.size(),
                 .max_frame = settings.mtu + kEthernetHeaderBytes,
                 .packets = settings.mbufs,
                 .presence = ports,
                 .addresses = hosts_of(subnets),
                 .vlan = static_cast<std::uint16_t>(settings.vlan),
                 .offload = settings.offload != Offload::off,
                 .engines =
                     [&](const pmd::Eal& eal, std::size_t port) {
                       return count_engines(settings.progress, eal, port, ports_);
                     }}},
      runs_inline_{chooses_inline(settings.progress, platform_.eal())},
      idle_{settings.idle},
      threads_(count_threads(settings.progress, platform_.eal(), ports_)) {
  if (subnets.empty()) subnets.push_back(parse_subnet("127.0.0.1/8"));
  const net::Faults faults{settings.drop, settings.duplicate, settings.reorder, settings.corrupt};
  for (std::size_t i = 0; i < subnets.size(); ++i) {
    const engine::Config config{
        .address = subnets[i].host,
        .prefix_length = subnets[i].prefix_length,
        .gateway = subnets[i].gateway,
        .framing = {static_cast<net::Vlan>(settings.vlan), settings.encapsulation},
        .mtu = settings.mtu,
        .peer_timeout = settings.peer_timeout,
        .hugepages = platform_.eal().on_hugepages()};
    add_engines(i, config, faults, count_engines(settings.progress, platform_.eal(), i, ports_));
  }
  publish_counters();
  relays_ = platform_.start_relays([this](pmd::Port& port) { suspend(port); });
  runs_inline_ ? start_watchdog() : start_pollers();
}

void LaunchedHost::add_engines(std::size_t port, engine::Config config, const net::Faults& faults,
                               std::size_t count) {
  pmd::Port& device = platform_.ports()[port];
  const NodePreference near_the_port{device.pool().node()};
  net::Crew& crew = crews_.emplace_back(
      net::Crew::Shape{count, device.queues().size(), device.spare_packets()},
      [this, port](std::size_t engine) { thread_of(port, engine).sleeper.wake(); });
  config.lendable_packets = crew.packets_each();
  for (std::size_t index = 0; index < count; ++index) {
    config.seat = crew.seat(index);
    Thread& thread = thread_of(port, index);
    EngineDriver& engine =
        engines_.emplace_back(config, faults, device.queues()[crew.queue_of(index)], clock_,
                              thread.sleeper, runs_inline_);
    thread.engines.push_back(&engine);
    drivers_.push_back(&engine);
  }
}

void LaunchedHost::publish_counters() {
  pmd::Telemetry::Engines published;
  for (const EngineDriver& first : engines_) {
    published[to_string(first.address())] = [this, address = first.address()] {
      Counters sum;
      for (const EngineDriver& engine : engines_) {
        if (engine.address() == address) sum += engine.counters();
      }
      return sum;
    };
  }
  telemetry_.emplace(std::move(published));
}

void LaunchedHost::start_pollers() {
  std::vector<pmd::Cpus> lcores = platform_.eal().worker_lcores();
  if (lcores.empty()) lcores.push_back(platform_.eal().main_lcore());
  for (std::size_t i = 0; i < threads_.size(); ++i) {
    runners_.push_back(
        pmd::start_thread("pollux-poller", lcores[i],
                          [this, i](const std::stop_token& stop) { poll(threads_[i], stop); }));
  }
}

void LaunchedHost::poll(Thread& thread, const std::stop_token& stop) {
  if (platform_.eal().has_chosen_lcores()) {
    for (const EngineDriver* engine : thread.engines) warn_if_far(engine->port());
  }
  // An engine's tables take their memory as it touches them.
  const NodePreference near_the_port{thread.engines.front()->port().pool().node()};
  pmd::use_pool_caches();
  Poller{clock_, idle_, thread.sleeper}.run(thread.engines,
                                            [&stop] { return stop.stop_requested(); });
}

void LaunchedHost::start_watchdog() {
  runners_.push_back(pmd::start_thread(
      "pollux-watchdog", platform_.eal().unpinned(), [this](const std::stop_token& stop) {
        Thread& only = threads_.front();
        run_watchdog(only.engines, clock_, idle_, only.sleeper, stop);
      }));
}

void LaunchedHost::suspend(pmd::Port& port, std::size_t first) {
  while (first < engines_.size() && &engines_[first].port() != &port) ++first;
  if (first == engines_.size()) return port.suspend();
  engines_[first].drain_and([&] { suspend(port, first + 1); });
}

void LaunchedHost::relax(std::uint64_t streak) noexcept { relax_thread(streak, clock_); }

void LaunchedHost::pause(Instant since, Instant deadline) noexcept {
  if (!pause_thread(since, deadline, clock_, idle_) || !runs_inline_) return;
  for (EngineDriver& engine : engines_) engine.turn_after_nap();
}

std::string LaunchedHost::summary() const {
  std::string line;
  std::size_t first = 0;
  for (const net::Crew& crew : crews_) {
    const EngineDriver& engine = engines_[std::exchange(first, first + crew.size())];
    const std::string& port = engine.port().name();
    line += to_string(engine.address()) +
            (port.empty() ? " on no port, for this host alone," : " on " + port) + " with " +
            (crew.size() > 1 ? std::to_string(crew.size()) + " engines, " : "") +
            engine.port().summary() + "; ";
  }
  return line + (runs_inline_ ? "inline" : "dedicated") + " progress, " +
         (platform_.eal().on_hugepages() ? "hugepages" : "no hugepages");
}

}  // namespace pollux::runtime
