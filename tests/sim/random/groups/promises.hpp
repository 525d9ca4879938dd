#pragma once

#include "tests/sim/random/groups/tenure.hpp"

namespace pollux::sim::randomized::groups {

/// Compares what members saw, once every send has ended and all that stay have read everything.
void check_promises(const Roll& roll);

}  // namespace pollux::sim::randomized::groups
