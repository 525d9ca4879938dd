#pragma once

#include <functional>
#include <map>
#include <string>

#include <pollux/counters.hpp>

#include "base/pinned.hpp"

namespace pollux::pmd {

/// Answers `/pollux/engines` and `/pollux/counters` on the EAL's telemetry socket while it lives.
/// A process has one at most.
class Telemetry : Pinned {
 public:
  /// By address. The EAL's threads call them, at any time.
  using Engines = std::map<std::string, std::function<Counters()>>;

  explicit Telemetry(Engines engines);
  ~Telemetry();

 private:
  Engines engines_;
};

}  // namespace pollux::pmd
