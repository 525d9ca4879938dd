#pragma once

#include <cstdint>
#include <string>

#include "pmd-glue/port_needs.hpp"

/// ConnectX cards, which stay with their kernel driver while DPDK uses them through rdma-core.
namespace pollux::pmd::mlx5 {

[[nodiscard]] bool drives(std::uint16_t port) noexcept;

/// Leaves the kernel all that no rule names, on a port that is not yet configured. Returns the
/// index of the kernel's interface. Throws `Error` if `needs` would disturb the kernel.
[[nodiscard]] unsigned isolate(std::uint16_t port, const PortNeeds& needs);

/// How to mend a failure of the driver. It names the rights that this process lacks.
[[nodiscard]] std::string advice();

}  // namespace pollux::pmd::mlx5
