#pragma once

#include "bulk/regions.hpp"
#include "channel/records.hpp"
#include "engine/endpoint.hpp"

namespace pollux::engine {

/// What is wrong with a tenant's request, as a literal, or null. `body` must be the engine's own
/// copy. The client library never writes a record that fails here.
[[nodiscard]] const char* offence_in(channel::Request kind, Bytes body, const Endpoint& endpoint,
                                     const bulk::Regions& regions) noexcept;

}  // namespace pollux::engine
