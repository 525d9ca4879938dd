#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <pollux/buffer.hpp>

#include "base/mapping.hpp"
#include "channel/records.hpp"

namespace pollux::channel {

/// Memory for large messages, in blocks whose sizes are powers of two. Any thread takes and gives
/// them, without a lock or a system call. Make it with `std::make_shared`.
class Arena : public std::enable_shared_from_this<Arena>, Pinned {
 public:
  /// Larger blocks go back to the kernel in `trim`; the others are kept for the next message.
  static constexpr std::size_t kLargestKept = std::size_t{128} << 20U;
  /// Blocks are named by 32 bits of cache lines.
  static constexpr std::size_t kMaxSize = kCacheLine << 32U;

  explicit Arena(std::size_t size);

  [[nodiscard]] std::size_t largest_block() const noexcept {
    return std::bit_floor(memory_.size() - kPage);
  }

  /// The block's `memory` is empty when there is no room.
  [[nodiscard]] Block take(std::size_t size) noexcept;
  void give(std::span<std::byte> memory) noexcept;

  /// For application threads, since it may call the kernel.
  void trim() noexcept {
    if (untrimmed_.load(std::memory_order_relaxed)) [[unlikely]]
      trim_now();
  }

  /// Passes a block's ownership to a `Buffer`.
  [[nodiscard]] Buffer wrap(const Block& block) noexcept;
  /// Takes it back from a buffer that this arena `owns`.
  [[nodiscard]] static Block unwrap(Buffer&& buffer) noexcept;
  [[nodiscard]] bool owns(const Buffer& buffer) const noexcept {
    return buffer.arena_.get() == this;
  }

  /// Bytes that clients have copied in `keep()`.
  [[nodiscard]] std::atomic<std::uint64_t>& bytes_kept() noexcept { return bytes_kept_; }

 private:
  /// The top block's number, and above it a count of changes that defeats ABA.
  using Stack = std::atomic<std::uint64_t>;
  static constexpr std::size_t kClasses = 64;

  void push(Stack& stack, std::byte* block) noexcept;
  [[nodiscard]] std::byte* pop(Stack& stack) noexcept;
  [[nodiscard]] std::byte* carve(std::size_t size) noexcept;
  void trim_now() noexcept;

  Mapping memory_;
  /// Block 0 means none.
  std::atomic<std::size_t> carved_ = kCacheLine;
  std::array<Stack, kClasses> used_{};
  std::array<Stack, kClasses> trimmed_{};
  std::atomic<std::uint64_t> bytes_kept_ = 0;
  alignas(kCacheLine) std::atomic<bool> untrimmed_ = false;
};

}  // namespace pollux::channel
