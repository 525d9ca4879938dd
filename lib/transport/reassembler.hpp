#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "transport/mailbox.hpp"
#include "transport/wire.hpp"

namespace pollux::transport {

/// Puts together one message at a time, from frames in any order.
class Reassembler {
 public:
  /// Its frames must be told apart by numbers that wrap.
  static constexpr std::uint64_t kMaxMessage = std::uint64_t{kMinFramePayload} << 30U;

  explicit Reassembler(std::size_t frame_payload) noexcept
      : frame_payload_{static_cast<std::uint16_t>(frame_payload)},
        stride_{static_cast<std::uint16_t>(stride_of(frame_payload))} {}

  /// Null between messages.
  [[nodiscard]] Landing* landing() const noexcept { return landing_; }
  [[nodiscard]] bool covers(Seq seq) const noexcept { return seq - first_ < frames_; }
  [[nodiscard]] bool is_followed_by(Seq seq) const noexcept {
    return frames_ != 0 && seq - first_ == frames_;
  }
  [[nodiscard]] bool is_whole() const noexcept { return frames_ != 0 && landing_->missing == 0; }

  /// The frames of a message whose first has `head` bytes before `length` of its `size`. 0 if that
  /// cannot be.
  [[nodiscard]] std::uint32_t frames_for(std::size_t head, std::size_t length,
                                         std::uint64_t size) const noexcept {
    if (size == length) return 1;
    if (size < length || size > kMaxMessage || length != full_part(frame_payload_ - head)) return 0;
    return static_cast<std::uint32_t>((size - length - 1) / stride_ + 2);
  }

  void begin(Landing& landing, const Offer& offer, Bytes bytes, pmd::Packet& packet) noexcept {
    landing_ = &landing;
    first_ = offer.first;
    frames_ = offer.frames;
    head_ = static_cast<std::uint16_t>(stride_ - bytes.size());
    land(0, 0, bytes, packet);
  }

  /// For the body of a later frame that it `covers`, once each. False if the length is wrong.
  [[nodiscard]] bool place(Seq seq, Bytes body, pmd::Packet& packet) noexcept {
    const std::size_t offset = std::size_t{seq - first_} * stride_ - head_;
    if (body.size() != kMorePadding + std::min<std::size_t>(stride_, landing_->size - offset))
      return false;
    land(seq - first_, offset, body.subspan(kMorePadding), packet);
    return true;
  }

  /// Lets go of the message, whole or not.
  [[nodiscard]] Landing& finish() noexcept {
    frames_ = 0;
    return *std::exchange(landing_, nullptr);
  }

 private:
  void land(std::size_t index, std::size_t offset, Bytes bytes, pmd::Packet& packet) noexcept {
    landing_->missing -= bytes.size();
    if (landing_->memory != nullptr) {
      std::memcpy(landing_->memory + offset, bytes.data(), bytes.size());
    } else if (landing_->packets != nullptr) {
      landing_->packets[index] = std::move(packet);
      landing_->pieces[index] = bytes;
    }
  }

  Seq first_;
  std::uint32_t frames_ = 0;
  Landing* landing_ = nullptr;
  std::uint16_t frame_payload_;
  std::uint16_t stride_;
  /// How much less than a stride the first frame had.
  std::uint16_t head_ = 0;
};

}  // namespace pollux::transport
