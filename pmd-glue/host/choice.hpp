#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <pollux/address.hpp>

#include "pmd-glue/host/machine.hpp"

namespace pollux::pmd::host {

/// One `--interface`, and the address that Pollux is to have there.
struct Wish {
  /// A kernel interface, or a PCI address.
  std::string name;
  Ipv4 address = Ipv4::any;
};

struct Choice {
  std::vector<std::string> eal;
  /// One line for the log, which ends in those arguments as a shell takes them.
  std::string summary;
};

/// Adds to `eal` the arguments that give one port for each wish, in their order, with every NIC
/// left on the driver that it has. Throws `UsageError` or `Error`.
[[nodiscard]] Choice choose_ports(const Machine& machine, std::span<const Wish> wishes,
                                  std::vector<std::string> eal, std::size_t mtu);

}  // namespace pollux::pmd::host
