#pragma once

#include <pollux/settings.hpp>

namespace pollux::perf {

/// Adds two memif ports that are joined to each other, and what else the user has left out:
/// their addresses, and the EAL's cores.
void add_loopback(Settings& settings);

}  // namespace pollux::perf
