#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <pollux/address.hpp>
#include <pollux/counters.hpp>
#include <pollux/options.hpp>

namespace pollux {

/// What one engine is doing, at one moment.
struct Survey {
  /// A survey looks at this many peers at most, so that it does not hold up the engine.
  static constexpr std::size_t kMostPeers = 1024;

  struct Endpoint {
    std::uint16_t port = 0;
    Mode mode = Mode::ordered;
    bool in_group = false;
    /// The daemon's client that has it, as the daemon's namespaces name it. 0 in a launched node.
    std::uint32_t process = 0;
    std::uint32_t user = 0;
    std::uint64_t messages_sent = 0;
    std::uint64_t messages_received = 0;
    std::uint64_t unread_bytes = 0;
  };

  /// A flow from one of our ports that has had work in the last 100 ms.
  struct Peer {
    std::uint16_t port = 0;
    Address address;
    Duration round_trip{};
    float window_frames = 0;
    std::uint32_t frames_in_flight = 0;
    /// Since the flow was last idle.
    std::uint32_t retransmits = 0;
  };

  Ipv4 address = Ipv4::any;
  /// As the EAL names it. Empty for an engine without one.
  std::string port;
  Counters counters;
  /// Of the port's pool.
  std::size_t mbufs = 0;
  std::size_t mbufs_in_use = 0;
  std::vector<Endpoint> endpoints;
  std::vector<Peer> peers;
  /// There may be more peers than are listed.
  bool partial = false;
};

}  // namespace pollux
