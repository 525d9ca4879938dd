#pragma once

#include <string_view>
#include <vector>

#include <pollux/address.hpp>
#include <pollux/settings.hpp>

namespace pollux::runtime {

/// A port's place on its network.
struct Interface {
  Ipv4 address = Ipv4::any;
  unsigned prefix_length = 24;

  /// Reads "192.0.2.1/24", or "192.0.2.1". Throws `UsageError` unless a host can have it.
  [[nodiscard]] static Interface parse(std::string_view text);
};

/// The bounds of `Settings::peer_timeout`.
inline constexpr double kMinPeerTimeoutSeconds = 0.01;
inline constexpr double kMaxPeerTimeoutSeconds = 86400;

/// These throw `UsageError`.
void check_peer_timeout(double seconds);
/// Checks every value that is there, and returns the addresses.
std::vector<Interface> check_values(const Settings& settings);
/// Also checks that nothing is missing.
[[nodiscard]] std::vector<Interface> check_for_launch(const Settings& settings);

}  // namespace pollux::runtime
