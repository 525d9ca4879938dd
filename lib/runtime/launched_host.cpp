#include "runtime/launched_host.hpp"

#include <algorithm>
#include <utility>

#include "base/backoff.hpp"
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

}  // namespace

LaunchedHost::LaunchedHost(const Settings& settings, std::vector<Subnet> subnets, pmd::Ports ports)
    : platform_{settings.eal,
                {.ports = subnets.size(),
                 .max_frame = settings.mtu + kEthernetHeaderBytes,
                 .packets = settings.mbufs,
                 .presence = ports,
                 .addresses = hosts_of(subnets),
                 .vlan = static_cast<std::uint16_t>(settings.vlan),
                 .offload = settings.offload != Offload::off}},
      runs_inline_{chooses_inline(settings.progress, platform_.eal())},
      idle_{settings.idle} {
  if (subnets.empty()) subnets.push_back(parse_subnet("127.0.0.1/8"));
  const net::Faults faults{settings.drop, settings.duplicate, settings.reorder, settings.corrupt};
  const std::size_t workers = runs_inline_ ? 1 : platform_.eal().worker_lcores().size();
  while (sleepers_.size() < std::clamp<std::size_t>(workers, 1, subnets.size())) {
    sleepers_.emplace_back();
  }
  pmd::Telemetry::Engines published;
  for (std::size_t i = 0; i < subnets.size(); ++i) {
    const engine::Config config{
        .address = subnets[i].host,
        .prefix_length = subnets[i].prefix_length,
        .gateway = subnets[i].gateway,
        .framing = {static_cast<net::Vlan>(settings.vlan), settings.encapsulation},
        .mtu = settings.mtu,
        .peer_timeout = settings.peer_timeout,
        .hugepages = platform_.eal().on_hugepages()};
    EngineDriver& engine =
        engines_.emplace_back(config, faults, platform_.ports()[i].queues().front(), clock_,
                              sleepers_[i % sleepers_.size()], runs_inline_);
    drivers_.push_back(&engine);
    published[to_string(config.address)] = [&engine] { return engine.counters(); };
  }
  telemetry_.emplace(std::move(published));
  relays_ = platform_.start_relays([this](const pmd::Port& port) { suspend(port); });
  runs_inline_ ? start_watchdog() : start_pollers();
}

void LaunchedHost::start_pollers() {
  std::vector<pmd::Cpus> lcores = platform_.eal().worker_lcores();
  if (lcores.empty()) lcores.push_back(platform_.eal().main_lcore());
  for (std::size_t first = 0; first < sleepers_.size(); ++first) {
    std::vector<EngineDriver*> share;
    for (std::size_t i = first; i < engines_.size(); i += sleepers_.size()) {
      share.push_back(&engines_[i]);
    }
    runners_.push_back(pmd::start_thread("pollux-poller", lcores[first],
                                         [this, share, first](const std::stop_token& stop) {
                                           pmd::use_pool_caches();
                                           Poller{clock_, idle_, sleepers_[first]}.run(
                                               share, [&stop] { return stop.stop_requested(); });
                                         }));
  }
}

void LaunchedHost::start_watchdog() {
  std::vector<EngineDriver*> all;
  for (EngineDriver& engine : engines_) all.push_back(&engine);
  runners_.push_back(pmd::start_thread("pollux-watchdog", platform_.eal().unpinned(),
                                       [this, all](const std::stop_token& stop) {
                                         run_watchdog(all, clock_, idle_, sleepers_.front(), stop);
                                       }));
}

void LaunchedHost::suspend(const pmd::Port& port) {
  for (EngineDriver& engine : engines_) {
    if (&engine.port() == &port) engine.suspend_port();
  }
}

void LaunchedHost::relax(std::uint64_t streak) noexcept { relax_thread(streak, clock_); }

void LaunchedHost::pause(Instant since, Instant deadline) noexcept {
  if (!pause_thread(since, deadline, clock_, idle_) || !runs_inline_) return;
  for (EngineDriver& engine : engines_) engine.turn_after_nap();
}

std::string LaunchedHost::summary() const {
  std::string line;
  for (const EngineDriver& engine : engines_) {
    const std::string& port = engine.port().name();
    line += to_string(engine.address()) +
            (port.empty() ? " on no port, for this host alone," : " on " + port) + " with " +
            engine.port().summary() + "; ";
  }
  return line + (runs_inline_ ? "inline" : "dedicated") + " progress, " +
         (platform_.eal().on_hugepages() ? "hugepages" : "no hugepages");
}

}  // namespace pollux::runtime
