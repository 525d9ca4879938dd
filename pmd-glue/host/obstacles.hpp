#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pmd-glue/eal_arguments.hpp"
#include "pmd-glue/host/nics.hpp"

namespace pollux::pmd::host {

struct Obstacle {
  std::string cause;
  /// For a shell. Capitals and "..." stand for what only the user knows.
  std::string command;
};

/// `bytes` is the memory that the EAL is to have.
[[nodiscard]] std::optional<Obstacle> lack_of_hugepages(const Machine& machine,
                                                        std::uint64_t bytes);
[[nodiscard]] std::optional<Obstacle> lack_of_memlock(const Machine& machine, std::uint64_t bytes);

[[nodiscard]] std::optional<Obstacle> lack_of_link(const Interface& interface);

/// These three give a cause and its fix as one line.
[[nodiscard]] std::string in_one_line(const Obstacle& obstacle);
[[nodiscard]] std::optional<std::string> why_mtu_is_too_large(const Interface& interface,
                                                              std::size_t mtu);
[[nodiscard]] std::optional<std::string> why_address_is_taken(const Machine& machine, Ipv4 address);

/// All that keeps this process from using `nic`, whose access is not `none`.
[[nodiscard]] std::vector<Obstacle> obstacles_to(const Machine& machine, const Nic& nic,
                                                 std::uint64_t bytes = kDefaultMemoryBytes);

/// "256 MiB".
[[nodiscard]] std::string in_mebibytes(std::uint64_t bytes);

}  // namespace pollux::pmd::host
