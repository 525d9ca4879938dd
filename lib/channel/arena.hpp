#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <pollux/buffer.hpp>

#include "base/mapping.hpp"
#include "channel/records.hpp"

namespace pollux::channel {

/// Lets the port read `memory` for as long as the result lives. Null if it cannot.
using Mapper = std::function<std::shared_ptr<void>(std::span<std::byte> memory)>;

/// Memory for large messages, in blocks whose sizes are powers of two. Any thread takes and gives
/// them without a lock or a system call, except to grow the wired zone. Make it with
/// `std::make_shared`.
class Arena : public std::enable_shared_from_this<Arena>, Pinned {
 public:
  enum class Zone : std::uint8_t {
    /// For application threads: on reserved hugepages, and mapped for the port, where possible.
    wired,
    /// For the engine, which cannot wait for that.
    plain,
  };

  struct Wiring {
    bool hugepages = false;
    /// Empty if the port reads any memory.
    Mapper mapper;
  };

  /// Larger blocks go back to the kernel in `trim`; the others are kept for the next message.
  static constexpr std::size_t kLargestKept = std::size_t{128} << 20U;
  /// Blocks are named by 32 bits of cache lines.
  static constexpr std::size_t kMaxSize = kCacheLine << 32U;

  explicit Arena(std::size_t size, Wiring wiring = {false, {}});

  [[nodiscard]] std::size_t largest_block() const noexcept { return std::bit_floor(zone_size_); }

  /// The block's `memory` is empty when there is no room.
  [[nodiscard]] Block take(std::size_t size, Zone zone = Zone::plain) noexcept;
  void give(std::span<std::byte> memory) noexcept;

  /// Whether the port can read a block in place.
  [[nodiscard]] bool is_lendable(const std::byte* block) const noexcept {
    return !needs_mapping_ || block < mapped_end_.load(std::memory_order_relaxed);
  }
  /// The same for other memory, while `mapping` lives.
  [[nodiscard]] bool make_lendable(std::span<std::byte> memory,
                                   std::shared_ptr<void>& mapping) const;
  /// The port is about to go. Buffers may outlive it.
  void unmap() noexcept;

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

  /// Bytes that clients have copied out of frames.
  [[nodiscard]] std::atomic<std::uint64_t>& bytes_kept() noexcept { return bytes_kept_; }

 private:
  /// The top block's number, and above it a count of changes that defeats ABA.
  using Stack = std::atomic<std::uint64_t>;
  static constexpr std::size_t kClasses = 64;

  struct Stock {
    std::array<Stack, kClasses> used{};
    std::array<Stack, kClasses> trimmed{};
  };

  [[nodiscard]] Stock& stock_of(Zone zone) noexcept {
    return stocks_[static_cast<std::size_t>(zone)];
  }
  void push(Stack& stack, std::byte* block) noexcept;
  [[nodiscard]] std::byte* pop(Stack& stack) noexcept;
  [[nodiscard]] std::byte* carve_plain(std::size_t size) noexcept;
  [[nodiscard]] std::byte* carve_wired(std::size_t size) noexcept;
  [[nodiscard]] bool grow_wired(std::size_t size) noexcept;
  void trim_now() noexcept;

  Mapping memory_;
  /// The wired zone, and after it the plain one. No block is at the mapping's start, which is
  /// number 0 and means none.
  std::byte* start_;
  std::size_t zone_size_;
  bool needs_mapping_;
  std::atomic<const std::byte*> mapped_end_;
  std::atomic<std::size_t> plain_carved_ = 0;
  std::array<Stock, 2> stocks_;

  std::mutex growth_;
  Wiring wiring_;
  std::size_t wired_carved_ = 0;
  std::size_t wired_size_ = 0;
  std::vector<std::shared_ptr<void>> mappings_;

  std::atomic<std::uint64_t> bytes_kept_ = 0;
  alignas(kCacheLine) std::atomic<bool> untrimmed_ = false;
};

}  // namespace pollux::channel
