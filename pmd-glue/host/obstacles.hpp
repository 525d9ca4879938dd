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

/// All that keeps this process from using `nic`, whose access is not `none`.
[[nodiscard]] std::vector<Obstacle> obstacles_to(const Machine& machine, const Nic& nic,
                                                 std::uint64_t bytes = kDefaultMemoryBytes);

/// "256 MiB".
[[nodiscard]] std::string in_mebibytes(std::uint64_t bytes);

}  // namespace pollux::pmd::host
