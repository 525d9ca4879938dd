#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/descriptor.hpp"
#include "base/pinned.hpp"
#include "pmd-glue/bond.hpp"
#include "pmd-glue/eal.hpp"
#include "pmd-glue/memif_relay.hpp"
#include "pmd-glue/pool.hpp"
#include "pmd-glue/port.hpp"
#include "pmd-glue/tap.hpp"

namespace pollux::pmd {

/// Whether there may be no port. Where there is none, one without a device stands in.
enum class Ports : std::uint8_t { required, optional };

/// All that the EAL's arguments describe: the EAL itself, and every port with a pool of its own.
class Platform : Pinned {
 public:
  struct Needs {
    /// How many ports the arguments must give.
    std::size_t ports = 1;
    /// With its Ethernet header.
    std::size_t max_frame = 1514;
    /// In each pool. 0 fits them to the memory.
    std::size_t packets = 0;
    /// Arguments that name a device make it `required`.
    Ports presence = Ports::required;
    /// One for each port, in their order.
    std::vector<Ipv4> addresses;
    /// As in `PortNeeds`.
    std::uint16_t vlan = 0;
    bool offload = true;
    /// How many engines a port has, by its place in `ports()`, and so the queue pairs that it gives
    /// if it can.
    std::function<std::size_t(const Eal& eal, std::size_t port)> engines =
        [](const Eal& /*eal*/, std::size_t /*port*/) { return std::size_t{1}; };
  };

  /// Throws `UsageError` or `Error`.
  Platform(std::vector<std::string> eal_arguments, const Needs& needs);
  ~Platform();

  [[nodiscard]] const Eal& eal() const noexcept { return eal_; }
  /// In the EAL's order: PCI devices, then each `--vdev`.
  [[nodiscard]] std::deque<Port>& ports() noexcept { return ports_; }

  /// memif ports connect only while these threads run, which must end before the platform does.
  [[nodiscard]] std::vector<std::jthread> start_relays(const memif::Relay::Suspend& suspend);

 private:
  struct VirtualDevice {
    Quirks quirks;
    memif::Relay* relay = nullptr;
    std::uint32_t memif_id = 0;
  };

  /// Returns the arguments with each `--vdev` as its driver needs it.
  std::vector<std::string> prepare_devices(std::vector<std::string> words, std::size_t max_frame);
  VirtualDevice prepare_device(Devargs& devargs, std::size_t max_frame);
  void gather_bonds(std::size_t max_frame);
  memif::Relay& relay_for(const memif::Rendezvous& rendezvous);
  [[nodiscard]] std::vector<std::uint16_t> find_ports(std::size_t wanted) const;
  /// Of the port that is added next.
  [[nodiscard]] std::size_t engines_of_next(const Needs& needs) const {
    return needs.engines(eal_, ports_.size());
  }
  Pool& add_pool(Pool::Shape shape, const Needs& needs);

  bool may_lack_ports_;
  std::deque<memif::Relay> relays_;
  std::map<std::string, VirtualDevice> devices_;
  std::vector<Descriptor> added_addresses_;
  std::vector<Devargs> bonds_;
  std::optional<SignalsWithheld> signals_withheld_;
  Eal eal_;
  std::deque<Pool> pools_;
  std::deque<BondMembers> bond_members_;
  std::deque<Port> ports_;
};

}  // namespace pollux::pmd
