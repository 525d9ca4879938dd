#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/time.hpp"
#include "transport/wire.hpp"

namespace pollux::transport {

/// How large a frame the path to a peer carries, judged from losses alone: routers' reports are
/// often filtered, and switches make none. Sizes are those of a frame's body.
class PathSize {
 public:
  [[nodiscard]] bool is_narrow() const noexcept { return limit_ != kWide; }

  /// Into how many fragments a frame must be cut. Now and then it tries whole ones again.
  [[nodiscard]] std::size_t fragments_for(std::size_t size, Instant now) noexcept {
    if (now - struck_at_ > kRetryAfter) limit_ = kWide;
    return fragments_for(size);
  }

  void on_arrival(std::size_t size) noexcept {
    if (strikes_ != 0 && on_wire(size) >= suspect_) strikes_ = 0;
  }

  /// The peer drops what it has no room for, whatever its size.
  void on_no_room() noexcept { strikes_ = 0; }

  /// A frame that had been sent again at `sent_at` is lost too. Says whether the path has narrowed.
  [[nodiscard]] bool on_repeated_loss(std::size_t size, Instant sent_at, Instant now) noexcept {
    const auto lost = static_cast<std::uint16_t>(on_wire(size));
    // Frames that left together count once.
    if (lost <= kSteps.back() || sent_at < struck_at_) return false;
    struck_at_ = now;
    suspect_ = strikes_ == 0 ? lost : std::max(suspect_, lost);
    if (++strikes_ < kStrikes) return false;
    strikes_ = 0;
    limit_ = *std::ranges::find_if(kSteps, [this](std::uint16_t step) { return step < suspect_; });
    return true;
  }

 private:
  static constexpr std::uint16_t kWide = UINT16_MAX;
  /// Ethernet, what tunnels leave, and what every path carries.
  static constexpr std::array<std::uint16_t, 3> kSteps{frame_payload_for(1500),
                                                       frame_payload_for(1280), kMinFramePayload};
  /// With 10% of frames lost at random, one lone frame in 100,000 gets so far.
  static constexpr std::uint8_t kStrikes = 4;
  static constexpr Duration kRetryAfter = std::chrono::seconds{10};

  [[nodiscard]] std::size_t fragments_for(std::size_t size) const noexcept {
    return size <= limit_ ? 1 : (size - 1) / (limit_ - sizeof(FragmentHead)) + 1;
  }
  [[nodiscard]] std::size_t on_wire(std::size_t size) const noexcept {
    return size <= limit_ ? size : sizeof(FragmentHead) + (size - 1) / fragments_for(size) + 1;
  }

  Instant struck_at_;
  std::uint16_t limit_ = kWide;
  /// The largest that has been lost again and again since one as large arrived.
  std::uint16_t suspect_ = 0;
  std::uint8_t strikes_ = 0;
};

}  // namespace pollux::transport
