#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "pmd-glue/link.hpp"

namespace pollux::net {

/// Frames that wait for a burst.
class PacketQueue {
 public:
  /// Data stops at one burst. The rest is for the answers that a burst of frames can call for.
  static constexpr std::size_t kCapacity = 3 * pmd::kBurst;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] bool full() const noexcept { return size_ == kCapacity; }

  /// The slot is empty, so there is nothing to free first.
  void push(pmd::Packet&& packet) noexcept {
    std::construct_at(&packets_[size_++], std::move(packet));
  }

  [[nodiscard]] std::span<pmd::Packet> front() noexcept {
    return {packets_.data(), std::min(size_, pmd::kBurst)};
  }

  /// Closes the gap after the first `count` were taken from `front()`.
  void shift(std::size_t count) noexcept {
    if (count == 0) return;
    if (count != size_)
      std::move(packets_.data() + count, packets_.data() + size_, packets_.data());
    size_ -= count;
  }

  void clear() noexcept {
    while (size_ != 0) packets_[--size_] = {};
  }

 private:
  std::size_t size_ = 0;
  std::array<pmd::Packet, kCapacity> packets_;
};

}  // namespace pollux::net
