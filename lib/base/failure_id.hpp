#pragma once

#include <cstdint>
#include <utility>

#include <pollux/address.hpp>

namespace pollux {

/// Numbers an endpoint's failures, so that both ends of a ring can tell whether the application had
/// seen one when it made a send. It wraps.
enum class FailureId : std::uint32_t { none = 0 };

[[nodiscard]] constexpr FailureId successor(FailureId id) noexcept {
  const auto next = std::to_underlying(id) + 1;
  return FailureId{next == 0 ? 1 : next};
}

[[nodiscard]] constexpr bool is_after(FailureId id, FailureId seen) noexcept {
  const auto distance = std::to_underlying(id) - static_cast<std::uint32_t>(seen);
  return id != FailureId::none && distance - 1 < 1U << 30U;
}

/// A failure at an address. It bars later sends until the application has seen it.
struct alignas(8) Failure {
  /// A reply to another incarnation than the one that failed leaves no gap.
  [[nodiscard]] constexpr bool concerns(Incarnation wanted) const noexcept {
    return wanted == incarnation || wanted == Incarnation::any || incarnation == Incarnation::any;
  }

  FailureId id = FailureId::none;
  Incarnation incarnation = Incarnation::any;
};

}  // namespace pollux
