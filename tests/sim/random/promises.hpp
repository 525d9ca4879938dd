#pragma once

#include "tests/sim/random/history.hpp"

namespace pollux::sim::randomized {

/// Adds a fault for each promise that a finished run has broken. Every life must have ended.
void check_promises(History& history);

}  // namespace pollux::sim::randomized
