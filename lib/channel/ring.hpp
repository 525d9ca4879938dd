#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include <pollux/buffer.hpp>

#include "base/mapping.hpp"
#include "base/prefetch.hpp"

namespace pollux::channel {

/// Bytes since the ring began. It wraps.
using RingPosition = std::uint32_t;

/// Records of any size from one thread to another. All zeros is an empty ring.
///
/// A record starts on a cache line, with a word that says that it is there. So a small one costs
/// the reader one cache miss, where shared indices would cost two.
struct RingMemory {
  static constexpr std::size_t kCapacity = std::size_t{64} << 10U;
  static constexpr std::size_t kHeader = sizeof(std::uint64_t);
  /// Holds a jumbo frame's payload and what describes it.
  static constexpr std::size_t kMaxBody = 9216;
  /// Close below the wrap, so that every ring crosses it early rather than once in 4 GiB.
  static constexpr RingPosition kStart = -static_cast<RingPosition>(kCapacity);

  [[nodiscard]] static constexpr RingPosition span_of(std::size_t body) noexcept {
    return static_cast<RingPosition>(round_up(kHeader + body, kCacheLine));
  }
  /// Never zero, and different on every lap.
  [[nodiscard]] static constexpr std::uint32_t stamp_of(RingPosition at) noexcept {
    return at | 1U;
  }

  [[nodiscard]] std::byte* slot(RingPosition at) noexcept { return &slots[at % kCapacity]; }
  [[nodiscard]] std::atomic_ref<std::uint64_t> header(RingPosition at) noexcept {
    return std::atomic_ref{*reinterpret_cast<std::uint64_t*>(slot(at))};
  }

  /// Counted from `kStart`.
  alignas(2 * kCacheLine) std::atomic<std::uint32_t> released;
  /// A record that starts near the end runs on into the slack, so none is ever split.
  alignas(2 * kCacheLine) std::array<std::byte, kCapacity + kMaxBody + kCacheLine> slots;
};

template <class Kind>
class RingWriter {
 public:
  explicit RingWriter(RingMemory& memory) noexcept : memory_{&memory} {}

  /// Room for a body of up to `size` bytes, aligned to 8, or null while the ring is full.
  [[nodiscard]] std::byte* claim(std::size_t size) noexcept {
    const RingPosition end = head_ + RingMemory::span_of(size);
    if (end - released_ > RingMemory::kCapacity) [[unlikely]] {
      if (end - refresh() > RingMemory::kCapacity) return nullptr;
    }
    return memory_->slot(head_) + RingMemory::kHeader;
  }

  /// Shows the reader the first `size` bytes of the last claim.
  void publish(Kind kind, std::size_t size) noexcept {
    const RingPosition at = head_;
    head_ += RingMemory::span_of(size);
    // The reader looks there next, and an old body might happen to look like a header.
    const auto following = memory_->header(head_);
    if (static_cast<std::uint32_t>(following.load(std::memory_order_relaxed)) ==
        RingMemory::stamp_of(head_)) [[unlikely]] {
      following.store(0, std::memory_order_relaxed);
    }
    memory_->header(at).store(std::uint64_t{static_cast<std::uint8_t>(kind)} << 48U | size << 32U |
                                  RingMemory::stamp_of(at),
                              std::memory_order_release);  // Pairs with `peek`.
    __builtin_prefetch(memory_->slot(head_ + kCacheLine));
  }

  [[nodiscard]] RingPosition head() const noexcept { return head_; }

  /// Fetches what the next small record will touch.
  void warm() const noexcept { prefetch<2 * kCacheLine>(memory_->slot(head_)); }

  /// Looks how far the reader has released.
  RingPosition refresh() noexcept {
    released_ = RingMemory::kStart + memory_->released.load(std::memory_order_acquire);
    return released_;
  }

  /// Whether all before `position` had been released at the last `refresh`.
  [[nodiscard]] bool has_released(RingPosition position) const noexcept {
    return static_cast<std::int32_t>(released_ - position) >= 0;
  }

 private:
  RingMemory* memory_;
  RingPosition head_ = RingMemory::kStart;
  RingPosition released_ = RingMemory::kStart;
};

template <class Kind>
class RingReader {
 public:
  struct Record {
    explicit operator bool() const noexcept { return body.data() != nullptr; }

    Kind kind{};
    Bytes body;
  };

  explicit RingReader(RingMemory& memory) noexcept : memory_{&memory} {}

  /// The next record, if there is one.
  [[nodiscard, gnu::always_inline]] Record peek() const noexcept {
    const std::uint64_t header = memory_->header(tail_).load(std::memory_order_acquire);
    if (static_cast<std::uint32_t>(header) != RingMemory::stamp_of(tail_)) return {};
    return {
        static_cast<Kind>(header >> 48U),
        {memory_->slot(tail_) + RingMemory::kHeader, static_cast<std::uint16_t>(header >> 32U)}};
  }

  /// Steps over the record from `peek`, whose body stays valid until `release`.
  void advance(const Record& record) noexcept { tail_ += RingMemory::span_of(record.body.size()); }

  [[nodiscard]] RingPosition tail() const noexcept { return tail_; }

  /// Lets the writer reuse all before `position`.
  void release(RingPosition position) noexcept {
    memory_->released.store(position - RingMemory::kStart, std::memory_order_release);
  }
  void release() noexcept { release(tail_); }

 private:
  RingMemory* memory_;
  RingPosition tail_ = RingMemory::kStart;
};

}  // namespace pollux::channel
