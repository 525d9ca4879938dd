#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/pinned.hpp"
#include "pmd-glue/devargs.hpp"
#include "pmd-glue/quirks.hpp"

namespace pollux::pmd {

/// Checks `devargs`, and spells them as this release of DPDK does. Throws `UsageError`.
[[nodiscard]] Quirks prepare_bond(Devargs& devargs);

/// The names of its ports, from arguments that are prepared.
[[nodiscard]] std::vector<std::string> bond_members(const Devargs& devargs);

/// Owns a bond's ports, which the driver leaves free for anyone, and open when it closes. It must
/// outlive the bond's `Port`, and end before its pool.
class BondMembers : Pinned {
 public:
  /// Once the EAL has started. Throws `UsageError` or `Error`.
  BondMembers(const Devargs& devargs, std::size_t max_frame);
  ~BondMembers();

 private:
  std::vector<std::uint16_t> ids_;
};

}  // namespace pollux::pmd
