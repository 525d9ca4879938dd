#pragma once

#include <cstddef>

#include "base/subnet.hpp"
#include "channel/host.hpp"

namespace pollux::engine {

/// These throw `UsageError`, naming what is out of range.
void check_options(const EndpointOptions& options);
void check_enrolment(const channel::Enrolment& enrolment, Subnet subnet,
                     std::size_t largest_message);

}  // namespace pollux::engine
