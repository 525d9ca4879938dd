#include "pmd-glue/host/nics.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>

namespace pollux::pmd::host {
namespace {

using Names = std::set<std::string>;

constexpr std::string_view kNetworkClass = "0x02";
constexpr std::string_view kEthernetClass = "0x0200";

Path folder_of(const std::string& interface) { return Path{"sys/class/net"} / interface; }

bool has_class(const Machine& machine, const Nic& nic, std::string_view prefix) {
  return machine.first_line(nic.pci_folder() / "class").starts_with(prefix);
}

std::vector<std::string> words_in(const std::string& line) {
  std::istringstream text{line};
  return {std::istream_iterator<std::string>{text}, {}};
}

void add_with_those_below(const Machine& machine, const std::string& interface, Names& names) {
  constexpr std::string_view kLink = "lower_";
  if (!names.insert(interface).second) return;
  for (const std::string& entry : machine.names_in(folder_of(interface))) {
    if (entry.starts_with(kLink)) add_with_those_below(machine, entry.substr(kLink.size()), names);
  }
}

/// The interfaces that routes lead through.
struct Routed {
  Names by_default;
  Names at_all;
};

Routed read_routes(const Machine& machine) {
  Routed routed;
  for (const std::string& line : machine.lines("proc/self/net/route")) {
    // The interface comes first, and the mask eighth.
    const std::vector<std::string> words = words_in(line);
    if (words.size() < 8) continue;
    routed.at_all.insert(words[0]);
    if (words[7] == "00000000") add_with_those_below(machine, words[0], routed.by_default);
  }
  for (const std::string& line : machine.lines("proc/self/net/ipv6_route")) {
    // The prefix length comes second, and the interface tenth.
    const std::vector<std::string> words = words_in(line);
    if (words.size() >= 10 && words[1] == "00")
      add_with_those_below(machine, words[9], routed.by_default);
  }
  return routed;
}

/// Fills in what /sys knows, unless it shows another namespace's interface of the same name.
void find_device(const Machine& machine, Nic& nic) {
  const Path folder = folder_of(nic.name());
  if (machine.first_line(folder / "address") != nic.interface->mac) return;
  const Path device = machine.target(folder / "device");
  if (device.empty()) return;
  nic.driver = machine.target(folder / "device/driver").filename();
  // A virtio device lies below its PCI function.
  for (const Path& candidate : {device, device.parent_path()}) {
    if (has_class(machine, {.pci = candidate.filename()}, kNetworkClass))
      nic.pci = candidate.filename();
  }
  // A representor, such as "pf0vf1", points at a function whose port it is not.
  const bool represents = machine.first_line(folder / "phys_port_name").contains("pf");
  if (nic.driver == "mlx5_core" && !nic.pci.empty() && !represents) nic.access = Access::mlx5;
}

bool is_unused(const Machine& machine, const Interface& interface, const Routed& routed) {
  const auto is_above = [](const std::string& entry) {
    return entry == "master" || entry.starts_with("upper_");
  };
  return interface.addresses.empty() && !interface.has_ipv6_address &&
         !routed.at_all.contains(interface.name) && !routed.by_default.contains(interface.name) &&
         std::ranges::none_of(machine.names_in(folder_of(interface.name)), is_above);
}

Nic from_interface(const Machine& machine, const Interface& interface, const Routed& routed) {
  Nic nic{.interface = interface,
          .carries_default_route = routed.by_default.contains(interface.name)};
  if (interface.mac.empty()) return nic;
  nic.access = Access::af_packet;
  find_device(machine, nic);
  // Unbinding takes all of a function's interfaces, and the virtual functions that it has made.
  const std::string virtual_functions = machine.first_line(nic.pci_folder() / "sriov_numvfs");
  nic.spare = !nic.pci.empty() && !nic.driver.starts_with("mlx") &&
              has_class(machine, nic, kEthernetClass) && is_unused(machine, interface, routed) &&
              machine.names_in(nic.pci_folder() / "net").size() <= 1 &&
              (virtual_functions.empty() || virtual_functions == "0");
  return nic;
}

Nic from_function(const Machine& machine, const std::string& pci) {
  Nic nic{.pci = pci};
  nic.driver = machine.target(nic.pci_folder() / "driver").filename();
  if (nic.driver == "vfio-pci") nic.access = Access::vfio;
  if (nic.driver == "igb_uio" || nic.driver == "uio_pci_generic") nic.access = Access::uio;
  constexpr std::string_view kMellanox = "0x15b3";
  nic.spare = nic.driver.empty() && has_class(machine, nic, kEthernetClass) &&
              machine.first_line(nic.pci_folder() / "vendor") != kMellanox;
  return nic;
}

}  // namespace

std::vector<Nic> list_nics(const Machine& machine) {
  const Routed routed = read_routes(machine);
  std::vector<Nic> nics;
  nics.reserve(machine.interfaces.size());
  for (const Interface& interface : machine.interfaces)
    nics.push_back(from_interface(machine, interface, routed));
  for (const std::string& pci : machine.names_in("sys/bus/pci/devices")) {
    if (has_class(machine, {.pci = pci}, kNetworkClass) &&
        !std::ranges::contains(nics, pci, &Nic::pci))
      nics.push_back(from_function(machine, pci));
  }
  return nics;
}

std::optional<std::string> kernel_neighbour(const Machine& machine, const Nic& nic) {
  const Names harmless{"", "pci-stub", "pcieport", "vfio-pci"};
  const Path group = nic.pci_folder() / "iommu_group/devices";
  for (const std::string& other : machine.names_in(group)) {
    if (other != nic.pci && !harmless.contains(machine.target(group / other / "driver").filename()))
      return other;
  }
  return std::nullopt;
}

const char* to_text(Access access) {
  switch (access) {
    case Access::af_packet: return "af_packet";
    case Access::mlx5: return "mlx5";
    case Access::vfio: return "VFIO";
    case Access::uio: return "UIO";
    case Access::none: break;
  }
  return "none";
}

}  // namespace pollux::pmd::host
