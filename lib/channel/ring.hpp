#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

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
  /// In a header: this is no record, and the next is behind its span.
  static constexpr std::uint64_t kSkips = std::uint64_t{1} << 62U;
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

/// A `rewinding` ring starts its next lap early whenever the reader has kept up. It then takes a
/// few lines of the cache and one page, and still holds as much when the reader falls behind.
enum class Laps : std::uint8_t { whole, rewinding };

template <class Kind, Laps kLaps = Laps::whole>
class RingWriter {
 public:
  explicit RingWriter(RingMemory& memory) noexcept : memory_{&memory} {}

  /// Room for a body of up to `size` bytes, aligned to 8, or null while the ring is full.
  [[nodiscard]] std::byte* claim(std::size_t size) noexcept {
    if (!has_room(size)) [[unlikely]] {
      make_room();
      if (!has_room(size)) return nullptr;
    }
    return memory_->slot(head_) + RingMemory::kHeader;
  }

  /// Shows the reader the first `size` bytes of the last claim.
  void publish(Kind kind, std::size_t size) noexcept {
    const RingPosition at = head_;
    head_ += RingMemory::span_of(size);
    std::uint64_t header = std::uint64_t{static_cast<std::uint8_t>(kind)} << 48U | size << 32U;
    if (kLaps == Laps::rewinding && !is_before(at, rewind_from_)) [[unlikely]] {
      if (try_rewind(at)) header |= RingMemory::kRewinds;
    }
    show(at, header);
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
    return !is_before(released_, position);
  }

 private:
  static constexpr RingPosition kLap = RingMemory::kCapacity;
  static constexpr RingPosition kShortLap = 512;

  /// The record that ended the last lap, which is in this one's way until it is released.
  struct Obstacle {
    RingPosition start;
    RingPosition end;
  };

  [[nodiscard]] static bool is_before(RingPosition left, RingPosition right) noexcept {
    return static_cast<std::int32_t>(left - right) < 0;
  }
  [[nodiscard]] bool has_room(std::size_t size) const noexcept {
    return !is_before(limit_, head_ + RingMemory::span_of(size));
  }

  void show(RingPosition at, std::uint64_t header) noexcept {
    // The reader looks there next, and an old body might happen to look like a header.
    const auto following = memory_->header(head_);
    if (static_cast<std::uint32_t>(following.load(std::memory_order_relaxed)) ==
        RingMemory::stamp_of(head_)) [[unlikely]] {
      following.store(0, std::memory_order_relaxed);
    }
    // Pairs with `peek`.
    memory_->header(at).store(header | RingMemory::stamp_of(at), std::memory_order_release);
  }

  [[nodiscard]] bool try_rewind(RingPosition at) noexcept {
    const RingPosition next_lap = RingMemory::next_lap(at);
    rewind_from_ = next_lap + kShortLap;
    if (refresh() != at) return false;
    obstacle_ = {at + kLap, head_ + kLap};
    // A line stays free for the header that skips it.
    limit_ = obstacle_->start - RingPosition{kCacheLine};
    head_ = next_lap;
    return true;
  }

  [[gnu::noinline]] void make_room() noexcept {
    limit_ = refresh() + kLap;
    if (!obstacle_ || obstacle_->start != limit_) return obstacle_.reset();
    limit_ = RingMemory::next_lap(obstacle_->start);
    if (!is_before(head_, obstacle_->start)) return;
    const RingPosition at = std::exchange(head_, obstacle_->end);
    show(at, RingMemory::kSkips | std::uint64_t{head_ - at - RingMemory::kHeader} << 32U);
  }

  RingMemory* memory_;
  RingPosition head_ = RingMemory::kStart;
  RingPosition limit_ = RingMemory::kStart + kLap;
  RingPosition released_ = RingMemory::kStart;
  RingPosition rewind_from_ = RingMemory::kStart + kShortLap;
  std::optional<Obstacle> obstacle_;
};

template <class Kind, Laps kLaps = Laps::whole>
class RingReader {
 public:
  struct Record {
    explicit operator bool() const noexcept { return body.data() != nullptr; }

    Kind kind{};
    /// Where the next one starts.
    RingPosition end = 0;
    Bytes body;
  };

  explicit RingReader(RingMemory& memory) noexcept : memory_{&memory} {}

  /// The next record, if there is one.
  [[nodiscard, gnu::always_inline]] Record peek() const noexcept {
    for (RingPosition at = tail_;;) {
      const std::uint64_t header = memory_->header(at).load(std::memory_order_acquire);
      if (static_cast<std::uint32_t>(header) != RingMemory::stamp_of(at)) return {};
      const auto size = static_cast<std::uint16_t>(header >> 32U);
      const RingPosition end = at + RingMemory::span_of(size);
      if (has(header, RingMemory::kSkips)) [[unlikely]] {
        at = end;
        continue;
      }
      return {static_cast<Kind>(header >> 48U),
              has(header, RingMemory::kRewinds) ? RingMemory::next_lap(at) : end,
              {memory_->slot(at) + RingMemory::kHeader, size}};
    }
  }

  /// Steps over the record from `peek`, whose body stays valid until `release`.
  void advance(const Record& record) noexcept { tail_ = record.end; }

  [[nodiscard]] RingPosition tail() const noexcept { return tail_; }

  /// Lets the writer reuse all before `position`.
  void release(RingPosition position) noexcept {
    memory_->released.store(position - RingMemory::kStart, std::memory_order_release);
  }
  void release() noexcept { release(tail_); }

 private:
  /// A ring that a daemon's client writes does not rewind, whatever its headers say.
  [[nodiscard]] static bool has(std::uint64_t header, std::uint64_t flag) noexcept {
    return kLaps == Laps::rewinding && (header & flag) != 0;
  }

  RingMemory* memory_;
  RingPosition tail_ = RingMemory::kStart;
};

}  // namespace pollux::channel
