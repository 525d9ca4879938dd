#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "transport/sequence.hpp"

namespace pollux::transport {

/// The packets of a port's pool that its endpoints may hold.
struct PortReserve {
  std::size_t total = 0;
  std::size_t free = total;
  /// The memory that one of them takes.
  std::size_t packet_bytes = 0;
};

/// One endpoint's room for what it receives, shared by all of its peers.
///
/// Unread frames, frames behind a hole and messages being placed each have a quota of their own, so
/// none can keep out the frame that would set the others free.
class ReceiveBudget {
 public:
  ReceiveBudget(std::size_t bytes, PortReserve& port) noexcept
      : port_{&port}, bytes_{bytes}, frames_{std::max<std::size_t>(bytes / port.packet_bytes, 1)} {}

  /// Frames that a sender may have on their way. It is the whole budget while the application keeps
  /// up, for long paths, and runs out early when it does not, so that what is already on its way
  /// still fits.
  [[nodiscard, gnu::always_inline]] std::uint32_t credit() const noexcept {
    return (unread_frames_ | unread_bytes_) == 0 ? whole_credit_ : reduced_credit();
  }
  [[nodiscard, gnu::noinline]] std::uint32_t reduced_credit() const noexcept {
    const std::size_t whole = whole_credit_;
    const std::size_t unread = unread_frames_ + unread_bytes_ / port_->packet_bytes;
    const std::size_t stop = std::min(frames_, port_->free + unread_frames_) / 4 + 1;
    if (unread >= stop) return 0;
    return static_cast<std::uint32_t>(std::max<std::size_t>(whole * (stop - unread) / stop, 1));
  }

  // No endpoint may take more than four times what it leaves of the port's reserve.
  [[nodiscard]] bool can_lend() const noexcept {
    return unread_frames_ < frames_ && unread_frames_ / 4 < port_->free;
  }
  void lend(std::size_t frames = 1) noexcept { take(unread_frames_, frames); }
  void unlend(std::size_t frames = 1) noexcept { give(unread_frames_, frames); }

  [[nodiscard]] bool can_hold(std::size_t frames = 1) const noexcept {
    return held_frames_ + frames <= frames_ &&
           (held_frames_ + frames) / 4 + port_->total / 4 + frames <= port_->free;
  }
  void hold(std::size_t frames = 1) noexcept { take(held_frames_, frames); }
  void unhold(std::size_t frames = 1) noexcept { give(held_frames_, frames); }

  /// A message that does not fit may still come in, one at a time, while the application keeps up.
  enum class Room : std::uint8_t { none, within, beyond };

  [[nodiscard]] Room room_for(std::size_t size) const noexcept {
    const std::size_t used = placing_bytes_ + unread_bytes_;
    if (used + size <= bytes_) return Room::within;
    return !placing_beyond_ && used <= bytes_ && unread_bytes_ <= bytes_ / 4 ? Room::beyond
                                                                             : Room::none;
  }
  void begin_placing(Room room, std::size_t size) noexcept {
    if (room == Room::beyond) {
      placing_beyond_ = true;
    } else {
      placing_bytes_ += size;
    }
  }
  void end_placing(Room room, std::size_t size) noexcept {
    if (room == Room::beyond) {
      placing_beyond_ = false;
    } else {
      placing_bytes_ -= size;
    }
  }
  /// Bytes that wait for the application, and the part of them that is events.
  [[nodiscard]] std::size_t unread() const noexcept {
    return unread_bytes_ + unread_frames_ * port_->packet_bytes;
  }
  [[nodiscard]] std::size_t unread_events() const noexcept { return event_bytes_; }
  void add_event(std::size_t size) noexcept {
    unread_bytes_ += size;
    event_bytes_ += size;
  }
  void remove_event(std::size_t size) noexcept {
    unread_bytes_ -= size;
    event_bytes_ -= size;
  }
  void add_unread(std::size_t size) noexcept { unread_bytes_ += size; }
  void remove_unread(std::size_t size) noexcept { unread_bytes_ -= size; }

 private:
  void take(std::size_t& quota, std::size_t frames) noexcept {
    quota += frames;
    port_->free -= frames;
  }
  void give(std::size_t& quota, std::size_t frames) noexcept {
    quota -= frames;
    port_->free += frames;
  }

  PortReserve* port_;
  std::size_t bytes_;
  std::size_t frames_;
  std::uint32_t whole_credit_ =
      static_cast<std::uint32_t>(std::min<std::size_t>(frames_, kMaxWindow));
  std::size_t unread_frames_ = 0;
  std::size_t held_frames_ = 0;
  std::size_t unread_bytes_ = 0;
  std::size_t event_bytes_ = 0;
  std::size_t placing_bytes_ = 0;
  bool placing_beyond_ = false;
};

}  // namespace pollux::transport
