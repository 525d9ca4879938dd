#pragma once

#include <span>
#include <stop_token>

#include <pollux/settings.hpp>

#include "base/time.hpp"
#include "runtime/engine_driver.hpp"

namespace pollux::runtime {

/// The life of the thread behind inline progress. It runs each of `drivers` for as long as the
/// application does not, so that a long computation never looks like a death. While the application
/// sleeps on a descriptor, it polls as a dedicated thread would.
void run_watchdog(std::span<EngineDriver* const> drivers, const Clock& clock, Idle idle,
                  Sleeper& sleeper, const std::stop_token& stop);

}  // namespace pollux::runtime
