#pragma once

#include <cstdint>

#include "base/descriptor.hpp"

namespace pollux::pmd {

/// A queue's way to wake a thread when a frame comes. For the thread that may run its bursts.
class ReceiveInterrupt {
 public:
  /// One that never fires.
  ReceiveInterrupt() = default;
  /// For a started port that was configured with them. It never fires if the driver has none.
  ReceiveInterrupt(std::uint16_t port, std::uint16_t queue) noexcept;

  explicit operator bool() const noexcept { return static_cast<bool>(edges_); }
  /// Becomes readable at the first frame after `enable`. Negative if it never fires.
  [[nodiscard]] int fd() const noexcept { return edges_.get(); }

  /// Makes each edge of `source` fire it too, if it fires at all.
  void also_fire_on(const Descriptor& source) const noexcept;

  /// A frame that is already there may not fire it, so receive once more before sleeping.
  void enable() const noexcept;
  void disable() const noexcept;

 private:
  std::uint16_t port_ = 0;
  std::uint16_t queue_ = 0;
  Descriptor edges_;
};

}  // namespace pollux::pmd
