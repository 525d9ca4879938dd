// What an application meets beside a steady stream, through the public API with its defaults.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include <pollux/pollux.hpp>

#include "perf/timing/ticks.hpp"

namespace pollux::perf {

struct Stage {
  Node* node;
  Peer server;
  Seconds duration;
  std::size_t size;
  std::size_t peers;
  /// How long `Node::start` took.
  Seconds launch;
};

/// Under the names that pollux-perf prints. `rtt` is the time of whatever the scenario times.
using Figures = std::map<std::string, double>;
/// Throws `Error`.
using Scenario = Figures (*)(const Stage&);

[[nodiscard]] std::map<std::string, Scenario> scenarios();

}  // namespace pollux::perf
