#pragma once

#include <algorithm>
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
  /// In a header: the next record is at the start of the next lap.
  static constexpr std::uint64_t kRewinds = std::uint64_t{1} << 63U;
  /// Close below the wrap, so that every ring crosses it early rather than once in 4 GiB.
  static constexpr RingPosition kStart = -static_cast<RingPosition>(kCapacity);

  [[nodiscard]] static constexpr RingPosition span_of(std::size_t body) noexcept {
    return static_cast<RingPosition>(round_up(kHeader + body, kCacheLine));
  }
  [[nodiscard]] static constexpr RingPosition next_lap(RingPosition at) noexcept {
    return (at | RingPosition{kCapacity - 1}) + 1;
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

/// How far into its ring a writer goes before it starts again, if the reader has kept up. A ring
/// that is read promptly then takes a few lines of the cache, and one page. The price is that it
/// holds only so much until the reader has come to that point.
class Stretch {
 public:
  [[nodiscard]] bool ends_at(RingPosition at) const noexcept {
    return static_cast<std::int32_t>(at - end_) >= 0;
  }

  /// Where it `ends_at`.
  void renew(RingPosition at, bool reader_kept_up) noexcept {
    length_ = reader_kept_up ? std::max(length_ - RingPosition{kCacheLine}, kShortest) : longer();
    end_ = RingMemory::next_lap(at) + length_;
  }
  void on_full() noexcept { length_ = longer(); }

 private:
  static constexpr RingPosition kShortest = 512;
  static constexpr RingPosition kLongest = RingMemory::kCapacity / 2;
  static_assert(kLongest + 2 * RingMemory::span_of(RingMemory::kMaxBody) < RingMemory::kCapacity,
                "the record that rewinds ends within its lap");

  [[nodiscard]] RingPosition longer() const noexcept { return std::min(2 * length_, kLongest); }

  RingPosition length_ = kShortest;
  RingPosition end_ = RingMemory::kStart + kShortest;
};

/// Rewinding is for a writer that has somewhere else to put what does not fit.
enum class Laps : std::uint8_t { whole, rewinding };

template <class Kind, Laps kLaps = Laps::whole>
class RingWriter {
 public:
  explicit RingWriter(RingMemory& memory) noexcept : memory_{&memory} {}

  /// Room for a body of up to `size` bytes, aligned to 8, or null while the ring is full.
  [[nodiscard]] std::byte* claim(std::size_t size) noexcept {
    const RingPosition end = head_ + RingMemory::span_of(size);
    if (end - released_ > RingMemory::kCapacity) [[unlikely]] {
      if (end - refresh() > RingMemory::kCapacity) {
        stretch_.on_full();
        return nullptr;
      }
    }
    return memory_->slot(head_) + RingMemory::kHeader;
  }

  /// Shows the reader the first `size` bytes of the last claim.
  void publish(Kind kind, std::size_t size) noexcept {
    const RingPosition at = head_;
    head_ += RingMemory::span_of(size);
    std::uint64_t header = std::uint64_t{static_cast<std::uint8_t>(kind)} << 48U | size << 32U |
                           RingMemory::stamp_of(at);
    if (kLaps == Laps::rewinding && stretch_.ends_at(at)) [[unlikely]] {
      const bool kept_up = refresh() == at;
      stretch_.renew(at, kept_up);
      if (kept_up) {
        head_ = RingMemory::next_lap(at);
        header |= RingMemory::kRewinds;
      }
    }
    // The reader looks there next, and an old body might happen to look like a header.
    const auto following = memory_->header(head_);
    if (static_cast<std::uint32_t>(following.load(std::memory_order_relaxed)) ==
        RingMemory::stamp_of(head_)) [[unlikely]] {
      following.store(0, std::memory_order_relaxed);
    }
    memory_->header(at).store(header, std::memory_order_release);  // Pairs with `peek`.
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
  Stretch stretch_;
};

template <class Kind>
class RingReader {
 public:
  struct Record {
    explicit operator bool() const noexcept { return body.data() != nullptr; }

    Kind kind{};
    Bytes body;
    bool rewinds = false;
  };

  explicit RingReader(RingMemory& memory) noexcept : memory_{&memory} {}

  /// The next record, if there is one.
  [[nodiscard, gnu::always_inline]] Record peek() const noexcept {
    const std::uint64_t header = memory_->header(tail_).load(std::memory_order_acquire);
    if (static_cast<std::uint32_t>(header) != RingMemory::stamp_of(tail_)) return {};
    return {static_cast<Kind>(header >> 48U),
            {memory_->slot(tail_) + RingMemory::kHeader, static_cast<std::uint16_t>(header >> 32U)},
            (header & RingMemory::kRewinds) != 0};
  }

  /// Steps over the record from `peek`, whose body stays valid until `release`.
  void advance(const Record& record) noexcept {
    tail_ = record.rewinds ? RingMemory::next_lap(tail_)
                           : tail_ + RingMemory::span_of(record.body.size());
  }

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
