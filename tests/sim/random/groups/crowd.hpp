#pragma once

#include <string>
#include <vector>

#include "tests/sim/model/random.hpp"

namespace pollux::sim::randomized::groups {

/// The likeliest deadlock: 64 hosts, each in two of three groups, all send at once with the
/// smallest window and budgets, while 1% of frames are lost. Returns the promises that were broken.
[[nodiscard]] std::vector<std::string> run_crowd(Seed seed, bool traces);

}  // namespace pollux::sim::randomized::groups
