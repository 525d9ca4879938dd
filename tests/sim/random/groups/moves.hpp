#pragma once

#include "tests/sim/random/trial.hpp"

namespace pollux::sim::randomized::groups {

/// Draws the trial's groups, and their first members.
void found(Trial& trial);
/// Makes a few moves of members.
void play(Trial& trial);

}  // namespace pollux::sim::randomized::groups
