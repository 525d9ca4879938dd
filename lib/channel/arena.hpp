#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <pollux/buffer.hpp>

#include "base/mapping.hpp"
#include "base/numa.hpp"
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
    /// Where those come from.
    NumaNode node = NumaNode::any;
    /// Empty if the port reads any memory.
    Mapper mapper;
    /// In the daemon: whether the plain zone may grow by this much.
    std::function<bool(std::size_t size)> may_carve;
    /// In its client: has the daemon put memory at `chunk` of the wired zone, or throws `Error`.
    std::function<void(std::span<std::byte> chunk)> ask_daemon;
  };

  /// Larger blocks go back to the kernel in `trim`; the others are kept for the next message.
  static constexpr std::size_t kLargestKept = std::size_t{128} << 20U;
  /// Blocks are named by 32 bits of cache lines.
  static constexpr std::size_t kMaxSize = kCacheLine << 32U;

  /// With a `file` of `file_size`, the daemon and its client each have one on the same memory. The
  /// daemon's stays within that whatever the client writes there.
  explicit Arena(std::size_t size, Wiring wiring = {false, NumaNode::any, {}, {}, {}},
                 const Descriptor& file = {});
  [[nodiscard]] static constexpr std::size_t file_size(std::size_t size) noexcept {
    return kHugepage + zone_size_for(size);
  }

  [[nodiscard]] std::size_t largest_block() const noexcept { return std::bit_floor(zone_size_); }

  /// The block's `memory` is empty when there is no room.
  [[nodiscard]] Block take(std::size_t size, Zone zone = Zone::plain) noexcept;
  void give(std::span<std::byte> memory) noexcept;
  /// Why the wired zone last failed to grow, if the daemon has said.
  [[nodiscard]] std::string refusal();

  [[nodiscard]] Extent extent_of(const Block& block) const noexcept {
    if (block.memory.empty()) return {};
    return {static_cast<std::uint64_t>(block.memory.data() - start_), block.memory.size(),
            block.size};
  }
  [[nodiscard]] Block block_at(const Extent& extent) const noexcept {
    return {{start_ + extent.offset, extent.capacity}, extent.size};
  }
  /// Whether it is empty, or could be a block that has been handed out.
  [[nodiscard]] bool is_sound(const Extent& extent) const noexcept;
  [[nodiscard]] bool contains(const std::byte* block) const noexcept {
    return reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(start_) <
           2 * zone_size_;
  }

  /// In the daemon, the steps of `Wiring::ask_daemon`. The second throws `Error`. The third follows
  /// once the file is sealed, and keeps `lease`.
  [[nodiscard]] bool can_extend(std::size_t size) const noexcept {
    return size != 0 && size % kHugepage == 0 && size <= zone_size_ - wired_size_;
  }
  [[nodiscard]] Descriptor prepare_extension(std::size_t size);
  void extend(std::size_t size, std::shared_ptr<void> lease);
  /// In a client's forked child: from now on it gives out nothing and takes nothing back.
  void disown() noexcept { disowned_ = true; }

  [[nodiscard]] bool needs_mapping() const noexcept { return needs_mapping_; }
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
    return (*stocks_)[static_cast<std::size_t>(zone)];
  }
  [[nodiscard]] static constexpr std::size_t zone_size_for(std::size_t size) noexcept {
    return std::min(round_up(size, 2 * kHugepage), kMaxSize - 2 * kHugepage) / 2;
  }
  /// Where block numbers count from.
  [[nodiscard]] std::byte* origin() const noexcept { return start_ - kHugepage; }
  void push(Stack& stack, std::byte* block) noexcept;
  [[nodiscard]] std::byte* pop(Stack& stack, std::size_t size) noexcept;
  [[nodiscard]] std::byte* carve_plain(std::size_t size) noexcept;
  [[nodiscard]] std::byte* carve_wired(std::size_t size) noexcept;
  [[nodiscard]] bool grow_wired(std::size_t size) noexcept;
  void add_to_wired(std::span<std::byte> chunk) noexcept;
  void trim_now() noexcept;

  Mapping memory_;
  /// The wired zone, and after it the plain one. Before them lie the stocks, so no block has the
  /// number 0, which means none.
  std::byte* start_;
  std::size_t zone_size_;
  bool shared_;
  /// It is the daemon's.
  bool guarded_;
  bool disowned_ = false;
  bool needs_mapping_;
  std::atomic<const std::byte*> mapped_end_;
  std::atomic<std::size_t> plain_carved_ = 0;
  std::array<Stock, 2>* stocks_;

  std::mutex growth_;
  Wiring wiring_;
  std::size_t wired_carved_ = 0;
  std::atomic<std::size_t> wired_size_ = 0;
  std::string refusal_;
  std::vector<std::shared_ptr<void>> leases_;
  std::vector<std::shared_ptr<void>> mappings_;

  std::atomic<std::uint64_t> bytes_kept_ = 0;
  alignas(kCacheLine) std::atomic<bool> untrimmed_ = false;
};

}  // namespace pollux::channel
