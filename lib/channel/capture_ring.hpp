#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "base/bytes.hpp"
#include "base/mapping.hpp"
#include "base/time.hpp"

/// Copies of an engine's frames, on their way to `pollux capture`.
namespace pollux::channel {

inline constexpr std::size_t kLargestCaptured = UINT16_MAX;

/// Its first `kept` bytes follow it.
struct CapturedFrame {
  enum class Way : std::uint8_t { in, out, loopback };

  [[nodiscard]] std::size_t span() const noexcept { return round_up(sizeof *this + kept, 8); }

  Instant time;
  /// Frames that had found the ring full, since it began.
  std::uint64_t missed = 0;
  std::uint32_t size = 0;
  std::uint16_t kept = 0;
  Way way = Way::in;
  std::uint8_t reserved = 0;
};
static_assert(std::has_unique_object_representations_v<CapturedFrame>);

/// One moment by both clocks. An engine cannot ask for the wall's, which may take a system call.
struct ClockPair {
  Instant engine;
  Duration since_epoch{};
};

/// All zeros is an empty ring. Positions count bytes since it began.
struct CaptureMemory {
  static constexpr std::size_t kCapacity = std::size_t{32} << 20U;

  [[nodiscard]] std::byte* slot(std::uint64_t at) noexcept { return &slots[at % kCapacity]; }

  alignas(2 * kCacheLine) std::atomic<std::uint64_t> written;
  std::atomic<std::uint64_t> missed;
  alignas(2 * kCacheLine) std::atomic<std::uint64_t> read;
  /// A frame that starts near the end runs on into the slack, so none is ever split.
  alignas(2 * kCacheLine)
      std::array<std::byte, kCapacity + sizeof(CapturedFrame) + kLargestCaptured> slots;
};

/// It loads nothing from the memory but `read`, and that decides only whether a frame is missed.
class CaptureWriter {
 public:
  struct Mark {
    std::uint64_t written = 0;
    std::uint64_t missed = 0;
  };

  CaptureWriter(CaptureMemory& memory, std::size_t snap_length) noexcept
      : memory_{&memory}, snap_length_{snap_length} {}

  /// `fill(to, kept)` must write the frame's first `kept` bytes, and may write all `size`.
  template <class Fill>
  void add(Instant time, CapturedFrame::Way way, std::size_t size, Fill fill) noexcept {
    if (size > kLargestCaptured || !has_room(sizeof(CapturedFrame) + size)) {
      ++mark_.missed;
      return;
    }
    const CapturedFrame frame{time, mark_.missed, static_cast<std::uint32_t>(size),
                              static_cast<std::uint16_t>(size < snap_length_ ? size : snap_length_),
                              way};
    fill(store(memory_->slot(mark_.written), frame), frame.kept);
    mark_.written += frame.span();
  }

  [[nodiscard]] Mark mark() const noexcept { return mark_; }

  /// Shows the reader what was added before `mark`, and forgets the rest.
  void publish(Mark mark) noexcept {
    mark_ = mark;
    memory_->missed.store(mark.missed, std::memory_order_relaxed);
    memory_->written.store(mark.written, std::memory_order_release);  // Pairs with `peek`.
  }

 private:
  [[nodiscard]] bool has_room(std::size_t bytes) const noexcept {
    return mark_.written + bytes - memory_->read.load(std::memory_order_acquire) <=
           CaptureMemory::kCapacity;
  }

  CaptureMemory* memory_;
  std::size_t snap_length_;
  Mark mark_;
};

class CaptureReader {
 public:
  explicit CaptureReader(CaptureMemory& memory) noexcept : memory_{&memory} {}

  [[nodiscard]] std::optional<CapturedFrame> peek() noexcept {
    if (read_ == written_) written_ = memory_->written.load(std::memory_order_acquire);
    if (read_ == written_) return std::nullopt;
    return load<CapturedFrame>(memory_->slot(read_));
  }
  /// These are for the frame from `peek`.
  [[nodiscard]] Bytes bytes_of(const CapturedFrame& frame) const noexcept {
    return {memory_->slot(read_) + sizeof frame, frame.kept};
  }
  void release(const CapturedFrame& frame) noexcept {
    read_ += frame.span();
    memory_->read.store(read_, std::memory_order_release);  // Pairs with `has_room`.
  }

  [[nodiscard]] std::uint64_t missed() const noexcept {
    return memory_->missed.load(std::memory_order_relaxed);
  }

 private:
  CaptureMemory* memory_;
  std::uint64_t read_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace pollux::channel
