#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.hpp"
#include "transport/prober.hpp"

namespace pollux::transport {

/// Spots a path that passes probes but no data, not even in fragments. Its peer never falls silent,
/// so the sends would never end.
class BlackHole {
 public:
  void on_arrival() noexcept { losses_ = 0; }

  /// An answer has shown frames lost, and none arrived.
  void on_loss(Instant now) noexcept {
    // A long gap is an outage or our own pause, which says nothing about the frames' size.
    lasted_ = losses_ == 0 ? Duration{} : lasted_ + std::min(now - latest_, kLongestProbeInterval);
    latest_ = now;
    ++losses_;
  }

  [[nodiscard]] bool is_certain(Duration timeout) const noexcept {
    return losses_ >= kBeyondChance && lasted_ >= timeout;
  }

 private:
  static constexpr std::uint32_t kBeyondChance = 32;

  std::uint32_t losses_ = 0;
  Instant latest_;
  Duration lasted_{};
};

}  // namespace pollux::transport
