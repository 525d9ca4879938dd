#pragma once

#include <span>
#include <stop_token>

#include <pollux/settings.hpp>

#include "base/time.hpp"
#include "runtime/engine_driver.hpp"

namespace pollux::runtime {

/// The life of a dedicated polling thread: runs `drivers` in turn until it is stopped.
void run_poller(std::span<EngineDriver* const> drivers, const Clock& clock, Idle idle,
                const std::stop_token& stop) noexcept;

}  // namespace pollux::runtime
