#pragma once

#include <iostream>
#include <string>

namespace pollux::fabric {

/// One line on stderr. libfabric's own log is off by default, and its error numbers name no cause.
inline void complain(const std::string& text) { std::cerr << "pollux: " + text + "\n"; }

}  // namespace pollux::fabric
