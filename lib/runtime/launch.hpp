#pragma once

#include <memory>

#include <pollux/settings.hpp>

#include "channel/host.hpp"

namespace pollux::runtime {

/// Starts a daemon's engines, always with polling threads. If the EAL finds no port and its
/// arguments ask for none, there is one engine for use on this host alone, at `--address` or else
/// at 127.0.0.1. Throws `Error`.
[[nodiscard]] std::shared_ptr<channel::Host> launch_daemon_host(const Settings& settings);

}  // namespace pollux::runtime
