#pragma once

#include "tests/sim/random/actor.hpp"

namespace pollux::sim::randomized {

/// Has `from` try a put, a get or a fetch_add, rightly or not, on new regions at both ends.
void operate(Actor& from, Actor& target, History& history, Dice& dice);

/// Takes an event whose tag is an operation's.
void follow_operation(History& history, const Life& reader, const Event& event);

void check_operations(History& history);

}  // namespace pollux::sim::randomized
