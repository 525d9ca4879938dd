#include "pmd-glue/port.hpp"

#include <rte_ethdev.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <thread>

#include <pollux/error.hpp>

#include "pmd-glue/dma_mapping.hpp"
#include "pmd-glue/eal_log.hpp"
#include "pmd-glue/flow_rules.hpp"
#include "pmd-glue/kernel_arp.hpp"
#include "pmd-glue/link_watcher.hpp"
#include "pmd-glue/log.hpp"
#include "pmd-glue/mlx5.hpp"

namespace pollux::pmd {
namespace {

constexpr std::size_t kMaxDescriptors = 1024;
/// Starting resets a NIC's link, and copper takes a few seconds to negotiate.
constexpr std::chrono::seconds kLinkPatience{5};

void await_link(std::uint16_t id) {
  const auto deadline = std::chrono::steady_clock::now() + kLinkPatience;
  while (!link_is_up(id) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
}

std::uint32_t fastest_megabits(std::uint16_t id) noexcept {
  rte_eth_dev_info info{};
  if (rte_eth_dev_info_get(id, &info) != 0) return 0;
  for (const std::uint32_t speed : {400'000U, 200'000U, 100'000U, 56'000U, 50'000U, 40'000U,
                                    25'000U, 20'000U, 10'000U, 5'000U, 2'500U, 1'000U}) {
    if ((info.speed_capa & rte_eth_speed_bitflag(speed, RTE_ETH_LINK_FULL_DUPLEX)) != 0)
      return speed;
  }
  return 0;
}

/// 0 if the driver does not say. A link that is down counts as the fastest that it can become,
/// which errs towards short queues.
std::uint64_t bits_per_second(std::uint16_t id) noexcept {
  rte_eth_link link{};
  if (rte_eth_link_get_nowait(id, &link) != 0) return 0;
  const std::uint32_t megabits =
      link.link_status == RTE_ETH_LINK_UP ? link.link_speed : fastest_megabits(id);
  return megabits == RTE_ETH_SPEED_NUM_UNKNOWN ? 0 : std::uint64_t{megabits} * 1'000'000;
}

/// A driver may have withdrawn them as it started.
bool has_link_events(std::uint16_t id) noexcept {
  rte_eth_conf conf{};
  return rte_eth_dev_conf_get(id, &conf) == 0 && conf.intr_conf.lsc != 0;
}

const char* checksums_of(const LinkTraits& traits) noexcept {
  if (traits.trusted) return "no checksums";
  if (traits.adds_checksums) {
    return traits.checks_checksums ? "checksum offload" : "checksum offload for sending";
  }
  return traits.checks_checksums ? "checksum offload for receiving" : "software checksums";
}

}  // namespace

std::string port_name(std::uint16_t id) {
  std::array<char, RTE_ETH_NAME_MAX_LEN> name{};
  rte_eth_dev_get_name_by_port(id, name.data());
  return name.data();
}

Port::Port(std::uint16_t id, const Quirks& quirks, Pool& pool, const Needs& needs,
           const Cpus& background)
    : id_{id}, quirks_{quirks}, needs_{needs}, pool_{pool}, name_{port_name(id)} {
  const unsigned interface = quirks_.bifurcated ? mlx5::isolate(id_, needs_) : 0;
  choose();
  try {
    quirks_.relayed ? configure(false) : start();
    rte_ether_addr mac{};
    check(rte_eth_macaddr_get(id_, &mac), "tell its address");
    traits_.mac = quirks_.mac.value_or(std::to_array(mac.addr_bytes));
    if (quirks_.relayed) return;
    direct_frames();
    resume();
    if (quirks_.bifurcated) overhear_arp(interface, background);
    watch_link(background);
  } catch (...) {
    // The device must not write to the pool once that has gone.
    (void)rte_eth_dev_stop(id_);
    throw;
  }
}

Port::Port(Pool& pool, const Needs& needs)
    : needs_{needs}, pool_{pool}, traits_{.mac = {2, 0, 0, 0, 0, 1}, .trusted = true} {
  queues_.emplace_back(*this, 0).open(QueuePair::Outflow::discard);
}

Port::~Port() {
  if (id_ == kNoDevice) return;
  link_watcher_.reset();
  kernel_arp_.reset();
  (void)rte_eth_dev_stop(id_);
  rte_eth_dev_close(id_);
}

void Port::choose() {
  rte_eth_dev_info info{};
  check(rte_eth_dev_info_get(id_, &info), "describe itself");
  std::uint16_t mtu = 0;
  check(rte_eth_dev_get_mtu(id_, &mtu), "tell its MTU");
  choices_ = Choices::make(info, mtu, quirks_, needs_);
  if (choices_.mtu > std::max(mtu, info.max_mtu)) {
    throw UsageError{"--mtu " + std::to_string(choices_.mtu) + " is too large for port " + name_ +
                     ": give " + std::to_string(info.max_mtu) + " or less"};
  }
  driver_ = info.driver_name;
  traits_ = {.trusted = quirks_.trusted,
             .needs_mapping = !quirks_.software,
             .adds_checksums = choices_.adds_checksums(),
             .checks_checksums = choices_.checks_checksums()};
  for (std::uint16_t i = 0; i < choices_.queues; ++i) {
    QueuePair& queue = queues_.emplace_back(*this, i);
    queue.warms_ = quirks_.warms_on_empty_burst;
    if (quirks_.copies_in_burst) queue.loans().lend_by_pointer(std::to_underlying(pool_.node()));
  }
}

void Port::start() {
  const auto start_with = [&](bool interrupts) {
    configure(interrupts);
    check(rte_eth_dev_start(id_), "start");
  };
  // No capability says whether a driver has interrupts: it refuses at either step, or ignores us.
  try {
    start_with(true);
    for (QueuePair& queue : queues_) queue.interrupt_ = ReceiveInterrupt{id_, queue.index_};
    (void)take_logged_errors();
  } catch (const Error&) {
    start_with(false);
  }
}

void Port::configure(bool interrupts) {
  const std::uint16_t queues = choices_.queues;
  const rte_eth_conf conf = choices_.configuration(interrupts);
  check(rte_eth_dev_configure(id_, queues, queues, &conf), "be configured");

  auto rx_size = static_cast<std::uint16_t>(
      std::min(kMaxDescriptors, std::bit_floor(pool_.capacity() / 4 / queues)));
  std::uint16_t tx_size = rx_size;
  check(rte_eth_dev_adjust_nb_rx_tx_desc(id_, &rx_size, &tx_size), "size its queues");
  const auto socket = static_cast<unsigned>(rte_eth_dev_socket_id(id_));
  for (std::uint16_t i = 0; i < queues; ++i) {
    check(rte_eth_rx_queue_setup(id_, i, rx_size, socket, nullptr, pool_.mempool()),
          "set up its receive queue");
    check(rte_eth_tx_queue_setup(id_, i, tx_size, socket, nullptr), "set up its transmit queue");
  }
  packets_held_ = queues * quirks_.packets_held.value_or(std::size_t{rx_size} + tx_size);
}

void Port::direct_frames() {
  if (choices_.filters_vlans() && rte_eth_dev_vlan_filter(id_, needs_.vlan, 1) != 0) {
    check(rte_eth_promiscuous_enable(id_), "receive its VLAN");
  }
  FlowRules rules{id_, needs_, traits_.mac, quirks_.bifurcated};
  if (queues_.size() > 1) {
    steered_ = rules.steer(queues_.size());
    if (!steered_) log(Severity::debug, name_ + " cannot steer by port: " + rules.refusal());
  }
  if (quirks_.bifurcated && !rules.claim(steered_)) fail("pick out our frames", rules.refusal());
  (void)take_logged_errors();
}

void Port::overhear_arp(unsigned interface, const Cpus& cpus) {
  QueuePair& first = queues_.front();
  kernel_arp_ = std::make_unique<KernelArp>(interface, needs_, pool_, cpus,
                                            [&first] { first.expect_kernel_frames(); });
  first.interrupt_.also_fire_on(kernel_arp_->bell());
  packets_held_ += kBurst;
}

void Port::watch_link(const Cpus& cpus) {
  if (quirks_.trusted) return;
  if (!quirks_.software) {
    if (!quirks_.bifurcated) await_link(id_);
    traits_.bits_per_second = bits_per_second(id_);
  }
  link_watcher_ = std::make_unique<LinkWatcher>(id_, !has_link_events(id_), quirks_.way_out, cpus);
  traits_.times_up = &link_watcher_->times_up();
}

void Port::check(int result, const char* step) const {
  if (result == 0) return;
  const std::string logged = take_logged_errors();
  fail(step, logged.empty() ? rte_strerror(-result) : logged);
}

void Port::fail(const char* step, const std::string& cause) const {
  throw Error{"port " + name_ + " cannot " + step + " (" + cause + "): " +
              (quirks_.bifurcated
                   ? mlx5::advice()
                   : "check its device arguments, or add --log-level debug to see more")};
}

bool Port::can_map() const noexcept {
  // mlx5 translates our addresses itself. Other devices need an IOMMU for that.
  return quirks_.bifurcated || rte_eal_iova_mode() == RTE_IOVA_VA;
}

std::shared_ptr<void> Port::map(std::span<std::byte> memory) {
  return can_map() ? DmaMapping::make(id_, memory) : nullptr;
}

std::string Port::summary() const {
  std::string line = std::to_string(pool_.capacity()) + " mbufs";
  if (id_ == kNoDevice) return line;
  const auto add = [&line](const std::string& part) { line += ", " + part; };
  add("driver " + driver_ + (quirks_.bifurcated ? " isolated from the kernel" : ""));
  if (needs_.queues > 1) {
    add(std::to_string(queues_.size()) + (queues_.size() == 1 ? " queue pair" : " queue pairs") +
        (steered_ ? " steered by rule" : " with hand-over"));
  }
  add(checksums_of(traits_));
  add(choices_.max_segments > 1 ? "multi-segment send" : "single-segment send");
  if (traits_.needs_mapping && !can_map()) add("no zero-copy (physical addresses)");
  if (queues_.front().interrupt()) add("receive interrupts");
  if (link_watcher_) {
    add(link_watcher_->polls() ? "link polling" : "link events");
    if (!link_is_up()) add("link down");
  }
  return line;
}

std::size_t Port::spare_packets() const noexcept {
  const std::size_t caches = kMaxCaches + needs_.queues - 1;
  const std::size_t kept = packets_held_ + caches * Pool::cached_per_thread(pool_.capacity());
  return pool_.capacity() - std::min(kept, pool_.capacity());
}

void Port::suspend() noexcept {
  for (QueuePair& queue : queues_) queue.open(QueuePair::Outflow::none);
}

void Port::resume() noexcept {
  const bool as_they_are = choices_.max_segments >= kMaxSegments && !choices_.adds_checksums();
  for (QueuePair& queue : queues_) {
    queue.open(as_they_are ? QueuePair::Outflow::direct : QueuePair::Outflow::fitted);
  }
}

bool Port::restart() const noexcept {
  return rte_eth_dev_stop(id_) == 0 && rte_eth_dev_start(id_) == 0;
}

bool Port::link_is_up() const noexcept { return pmd::link_is_up(id_); }

}  // namespace pollux::pmd
