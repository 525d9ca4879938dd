#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pmd-glue/host/machine.hpp"

namespace pollux::pmd::host {

/// How Pollux reaches a NIC as it is bound now.
enum class Access : std::uint8_t {
  none,       ///< It has no Ethernet interface here, and is not bound for DPDK.
  af_packet,  ///< Through the kernel. af_xdp would take a whole queue from it.
  mlx5,       ///< Beside the kernel.
  vfio,
  uio,
};

/// A PCI network device, a kernel interface, or both.
struct Nic {
  /// What `--interface` takes.
  [[nodiscard]] const std::string& name() const { return interface ? interface->name : pci; }
  /// Whether the EAL takes it by its PCI address.
  [[nodiscard]] bool is_direct() const { return access > Access::af_packet; }
  [[nodiscard]] Path pci_folder() const { return Path{"sys/bus/pci/devices"} / pci; }

  std::optional<Interface> interface;
  std::string pci;
  /// The kernel's driver.
  std::string driver;
  Access access = Access::none;
  /// Itself, or below a bond, bridge or VLAN.
  bool carries_default_route = false;
  /// Whether the host is known to lose nothing if this is bound to vfio-pci.
  bool spare = false;
};

/// The kernel's interfaces, and then the PCI devices that have none here.
[[nodiscard]] std::vector<Nic> list_nics(const Machine& machine);

/// A device in the NIC's IOMMU group that the kernel drives, which bars VFIO from the whole group.
[[nodiscard]] std::optional<std::string> kernel_neighbour(const Machine& machine, const Nic& nic);

[[nodiscard]] const char* to_text(Access access);

}  // namespace pollux::pmd::host
