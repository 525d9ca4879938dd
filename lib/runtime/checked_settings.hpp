#pragma once

#include <string_view>
#include <vector>

#include <pollux/settings.hpp>

#include "base/subnet.hpp"

namespace pollux::runtime {

/// Reads "192.0.2.1/24", or "192.0.2.1". Throws `UsageError` unless a host can have it.
[[nodiscard]] Subnet parse_subnet(std::string_view text);

/// The bounds of `Settings::peer_timeout`.
inline constexpr double kMinPeerTimeoutSeconds = 0.01;
inline constexpr double kMaxPeerTimeoutSeconds = 86400;

/// These throw `UsageError`.
void check_peer_timeout(double seconds);
/// Checks every value that is there, and returns the addresses.
std::vector<Subnet> check_values(const Settings& settings);
/// Also checks that nothing is missing.
[[nodiscard]] std::vector<Subnet> check_for_launch(const Settings& settings);
/// Checks that nothing is set that only an engine could obey.
void check_for_attach(const Settings& settings);

}  // namespace pollux::runtime
