#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "partners.hpp"

namespace pollux::fabric {

/// What an endpoint's sends and receives share.
struct Station {
  Station(pollux::Endpoint opened, bool in_place)
      : endpoint{std::move(opened)}, works_in_place{in_place} {}

  [[nodiscard]] OperationId next_id() noexcept { return OperationId{++operations}; }

  /// A region of the application's own memory, or a closed one if its bytes must be copied.
  [[nodiscard]] Region expose(std::span<std::byte> memory, Rights rights) {
    try {
      if (works_in_place) return endpoint.region(memory, rights);
    } catch (const Error&) {
      // The engine has all the regions that it can hold.
    }
    return {};
  }

  pollux::Endpoint endpoint;
  Partners partners{endpoint};
  bool works_in_place;
  /// From the clock, so that a late answer to a predecessor at this address names none of ours.
  std::uint64_t operations =
      static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
};

}  // namespace pollux::fabric
