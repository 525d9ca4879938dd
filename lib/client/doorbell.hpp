#pragma once

#include <cstdint>

#include "client/attachment.hpp"

namespace pollux::client {

/// The application's end of the bell that its engine rings.
class Doorbell {
 public:
  /// Throws `Error`.
  explicit Doorbell(const Attachment& attachment);

  [[nodiscard]] int fd() const noexcept { return fd_; }

  /// The caller must look for work once more before it sleeps.
  void arm(bool for_room) noexcept;
  /// For each poll: disarms, and makes the descriptor unreadable.
  void answer() noexcept {
    shared_.polls.store(++polls_, std::memory_order_relaxed);
    if (shared_.sleep.load(std::memory_order_relaxed) != 0 || unheard_ != 0) [[unlikely]]
      set(Sleep::awake);
  }
  /// Returns when it rings, after `timeout`, or early.
  void sleep(Duration timeout) const noexcept;

 private:
  using Sleep = channel::Channel::Sleep;

  void set(Sleep sleep) noexcept;

  channel::Channel::Doorbell& shared_;
  int fd_ = -1;
  std::uint32_t polls_ = 0;
  /// Rings whose byte has not been read. It follows the ring's mark, so it may not be there yet.
  std::size_t unheard_ = 0;
};

}  // namespace pollux::client
