#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include <pollux/node.hpp>

#include "cast/destination.hpp"
#include "cast/source.hpp"

namespace pollux::cast {

struct Options {
  std::string group;
  Duration timeout = std::chrono::seconds{30};
  // The sender's.
  std::string path;
  std::size_t receivers = 0;
  // A receiver's.
  std::string owner;
  std::string into;
};

/// How long a wait for the group may leave reports, the disk thread and signals unseen.
inline constexpr Duration kTick = std::chrono::milliseconds{1};
/// How long last words may take to arrive.
inline constexpr Duration kFarewell = std::chrono::seconds{3};

/// Throws `Error` unless every receiver has the source on disk.
void send(Node node, const Source& source, const Options& options);

/// Throws `Error` unless the whole cast is on disk.
void receive(Node node, Destination& destination, const Options& options);

}  // namespace pollux::cast
