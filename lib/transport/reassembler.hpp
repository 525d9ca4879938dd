#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "transport/mailbox.hpp"
#include "transport/wire.hpp"

namespace pollux::transport {

/// Puts together one message at a time, from frames in any order.
class Reassembler {
 public:
  /// Its frames must be told apart by numbers that wrap.
  static constexpr std::uint64_t kMaxMessage = std::uint64_t{kMinFramePayload} << 30U;

  explicit Reassembler(std::size_t frame_payload) noexcept : stride_{frame_payload} {}

  [[nodiscard]] bool active() const noexcept { return frames_ != 0; }
  [[nodiscard]] bool covers(Seq seq) const noexcept { return seq - first_ < frames_; }
  [[nodiscard]] bool complete() const noexcept { return missing_bytes_ == 0; }

  /// Whether a frame with `length` bytes of a larger message can be its first.
  [[nodiscard]] bool fills_first(std::size_t length) const noexcept {
    return length == stride_ - sizeof(MessageHead);
  }

  void begin(const Landing& landing, Seq first, Bytes bytes) noexcept {
    landing_ = landing;
    first_ = first;
    frames_ = static_cast<std::uint32_t>((landing.size + sizeof(MessageHead) - 1) / stride_ + 1);
    missing_bytes_ = landing.size;
    copy(0, bytes);
  }

  /// For a later frame that it `covers`, once each. False if the length is wrong.
  [[nodiscard]] bool place(Seq seq, Bytes bytes) noexcept {
    const std::size_t offset = (seq - first_) * stride_ - sizeof(MessageHead);
    if (bytes.size() != std::min(stride_, landing_.size - offset)) return false;
    copy(offset, bytes);
    return true;
  }

  /// Lets go of the message, whole or not.
  [[nodiscard]] const Landing& finish() noexcept {
    frames_ = 0;
    return landing_;
  }

 private:
  void copy(std::size_t offset, Bytes bytes) noexcept {
    std::memcpy(landing_.block.data() + offset, bytes.data(), bytes.size());
    missing_bytes_ -= bytes.size();
  }

  Seq first_;
  std::uint32_t frames_ = 0;
  std::size_t stride_;
  std::size_t missing_bytes_ = 0;
  Landing landing_;
};

}  // namespace pollux::transport
