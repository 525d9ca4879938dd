#include "pmd-glue/platform.hpp"

#include <rte_ethdev.h>

#include <algorithm>
#include <utility>

#include <pollux/error.hpp>

#include "pmd-glue/af_packet.hpp"
#include "pmd-glue/af_xdp.hpp"
#include "pmd-glue/eal_arguments.hpp"
#include "pmd-glue/eal_log.hpp"
#include "pmd-glue/interrupt_thread.hpp"
#include "pmd-glue/mlx5.hpp"
#include "pmd-glue/net_ring.hpp"
#include "pmd-glue/vhost_user.hpp"

namespace pollux::pmd {
namespace {

/// The bounds of a pool that is fitted to the memory, for each engine.
constexpr std::size_t kMostPackets = 32768;
constexpr std::size_t kFewestPackets = 2048;

std::string counted(std::size_t count, const char* one, const char* several) {
  return std::to_string(count) + " " + (count == 1 ? one : several);
}

}  // namespace

Platform::Platform(std::vector<std::string> eal_arguments, const Needs& needs)
    : may_lack_ports_{needs.presence == Ports::optional &&
                      !EalArguments{eal_arguments}.has_any({"--vdev", "-a", "--allow"})},
      eal_{prepare_devices(std::move(eal_arguments), needs.max_frame)} {
  Port::Needs port_needs{.max_frame = needs.max_frame,
                         .queues = engines_of_next(needs),
                         .vlan = needs.vlan,
                         .offload = needs.offload};
  if (may_lack_ports_ && rte_eth_dev_count_avail() == 0) {
    if (needs.ports > 1) {
      throw UsageError{
          "the EAL has found no port, and without one there is only one address: "
          "give one --address at most, or add ports with -a or --vdev"};
    }
    ports_.emplace_back(add_pool({needs.packets, frame_room_for(needs.max_frame)}, needs),
                        port_needs);
    return;
  }
  gather_bonds(needs.max_frame);
  for (const std::uint16_t id : find_ports(needs.ports)) {
    VirtualDevice& device = devices_[port_name(id)];
    if (mlx5::drives(id)) device.quirks = {.bifurcated = true};
    port_needs.queues = engines_of_next(needs);
    port_needs.address = needs.addresses.at(ports_.size());
    Pool& pool = add_pool({needs.packets, frame_room_for(id, device.quirks, needs.max_frame),
                           rte_eth_dev_socket_id(id), device.quirks.paged_pool},
                          needs);
    Port& port = ports_.emplace_back(id, device.quirks, pool, port_needs, eal_.unpinned());
    if (device.relay != nullptr) device.relay->attach(device.memif_id, port);
  }
  signals_withheld_.reset();
}

// That thread can crash in virtio's handler while the port closes.
Platform::~Platform() { park_interrupt_thread(); }

std::vector<std::string> Platform::prepare_devices(std::vector<std::string> words,
                                                   std::size_t max_frame) {
  Eal::check_unused();
  EalArguments others{std::move(words)};
  std::vector<std::string> prepared;
  for (const std::string& text : others.take("--vdev")) {
    Devargs devargs{text};
    if (devices_.contains(devargs.device())) {
      devargs.refuse("it is given twice: end each device's name with a number of its own");
    }
    devices_[devargs.device()] = prepare_device(devargs, max_frame);
    prepared.push_back("--vdev=" + devargs.text());
  }
  prepared.insert(prepared.end(), others.words().begin(), others.words().end());
  return prepared;
}

Platform::VirtualDevice Platform::prepare_device(Devargs& devargs, std::size_t max_frame) {
  if (devargs.is("memif")) {
    const Quirks quirks = memif::prepare(devargs, max_frame);
    const memif::Rendezvous rendezvous = memif::rendezvous(devargs);
    memif::Relay& relay = relay_for(rendezvous);
    memif::redirect(devargs, relay.inner());
    return {quirks, &relay, rendezvous.id};
  }
  if (devargs.is("af_packet")) {
    const Quirks quirks = prepare_af_packet(devargs, max_frame);
    check_af_packet_interface(devargs, max_frame);
    if (quirks.mac) added_addresses_.push_back(add_af_packet_address(devargs, *quirks.mac));
    return {quirks};
  }
  if (devargs.is("af_xdp")) {
    const Quirks quirks = prepare_af_xdp(devargs, max_frame);
    check_af_xdp_interface(devargs, max_frame);
    return {quirks};
  }
  if (devargs.is("tap")) {
    const Quirks quirks = prepare_tap(devargs, max_frame);
    check_tap_device(devargs);
    signals_withheld_.emplace();
    return {quirks};
  }
  if (devargs.is("virtio_user")) {
    const Quirks quirks = prepare_virtio_user(devargs);
    check_virtio_user_path(devargs);
    return {quirks};
  }
  if (devargs.is("vhost")) {
    const Quirks quirks = prepare_vhost(devargs);
    clear_vhost_path(devargs);
    return {quirks};
  }
  if (devargs.is("bond")) {
    const Quirks quirks = prepare_bond(devargs);
    bonds_.push_back(devargs);
    return {quirks};
  }
  if (devargs.is("ring")) return {prepare_net_ring(devargs)};
  // Some that claim to take chains do not.
  return {{.software = true, .plain_frames_only = true}};
}

void Platform::gather_bonds(std::size_t max_frame) {
  for (const Devargs& bond : bonds_) {
    bond_members_.emplace_back(bond, max_frame);
    // The driver gives the bond's address to its members, which a tap must not have.
    const std::string first = bond_members(bond).front();
    const std::optional<MacAddress> mac = devices_[first].quirks.mac;
    if (mac && bond.mac()) bond.refuse("it takes its address from " + first + ": move mac= there");
    devices_[bond.device()].quirks.mac = mac;
  }
}

memif::Relay& Platform::relay_for(const memif::Rendezvous& rendezvous) {
  for (memif::Relay& relay : relays_) {
    if (relay.also_serves(rendezvous)) return relay;
  }
  return relays_.emplace_back(rendezvous);
}

std::vector<std::uint16_t> Platform::find_ports(std::size_t wanted) const {
  std::vector<std::uint16_t> ids;
  std::string names;
  for (std::uint16_t id = 0; id < RTE_MAX_ETHPORTS; ++id) {
    // A port that another has taken over, as a bond does, is not ours.
    if (rte_eth_find_next_owned_by(id, RTE_ETH_DEV_NO_OWNER) != id) continue;
    ids.push_back(id);
    names += (names.empty() ? "" : ", ") + port_name(id);
  }
  const std::string logged = take_logged_errors();
  const std::string because = logged.empty() ? "" : " (" + logged + ")";
  // The EAL starts even if a device does not.
  for (const auto& [name, device] : devices_) {
    std::uint16_t id = 0;
    if (rte_eth_dev_get_port_by_name(name.c_str(), &id) == 0) continue;
    if (device.relay == nullptr && logged.empty()) continue;  // It gave its ports other names.
    // af_packet names a kernel object after the process id, and another process may have the name.
    const bool collided = logged.contains("PACKET_FANOUT");
    throw Error{"--vdev " + name + " made no port" + because +
                (collided ? ": start the program again" : ": correct its arguments")};
  }
  if (ids.empty()) {
    // Binding such a card to vfio-pci would only take it from the kernel.
    if (logged.contains("mlx5")) {
      throw Error{"the EAL has found no port" + because + ": " + mlx5::advice()};
    }
    throw Error{"the EAL has found no port" + because +
                ": give --interface NAME ('pollux doctor' lists them), or add --vdev "
                "net_memif0,role=server before '--'"};
  }
  if (ids.size() != wanted) {
    throw UsageError{
        "the EAL has " + counted(ids.size(), "port", "ports") + " (" + names + ") for " +
        counted(wanted, "address", "addresses") +
        ": give one --address a port, or choose the ports with -a, --no-pci and --vdev"};
  }
  return ids;
}

Pool& Platform::add_pool(Pool::Shape shape, const Needs& needs) {
  if (shape.packets != 0) return pools_.emplace_back(shape);
  const std::size_t engines = engines_of_next(needs);
  for (shape.packets = kMostPackets * engines; shape.packets > kFewestPackets * engines;
       shape.packets /= 2) {
    // Half of the memory is left for the EAL and the drivers.
    if (eal_.memory_bytes() && 2 * needs.ports * Pool::bytes_for(shape) > *eal_.memory_bytes())
      continue;
    try {
      return pools_.emplace_back(shape);
    } catch (const Error&) {
      // Only trying shows how many hugepages are to be had.
      (void)take_logged_errors();
    }
  }
  return pools_.emplace_back(shape);
}

std::vector<std::jthread> Platform::start_relays(const memif::Relay::Suspend& suspend) {
  std::vector<std::jthread> threads;
  threads.reserve(relays_.size());
  for (memif::Relay& relay : relays_) {
    threads.push_back(
        start_thread("pollux-memif", eal_.unpinned(),
                     [&relay, suspend](const std::stop_token& stop) { relay.run(stop, suspend); }));
  }
  return threads;
}

}  // namespace pollux::pmd
