#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <span>
#include <vector>

#include "base/pinned.hpp"
#include "pmd-glue/packet.hpp"

namespace pollux::pmd {

/// Passes packets from any threads to one, in each writer's order.
///
/// Not an `rte_ring`, whose writers spin while an earlier one has lost its core. Here that only
/// keeps the reader from the later packets.
class PacketRing : Pinned {
 public:
  /// `capacity` is a power of two.
  explicit PacketRing(std::size_t capacity) : slots_(capacity) {}
  ~PacketRing() {
    for (Slot& slot : slots_) const Packet unread{slot.load()};
  }

  [[nodiscard]] std::size_t capacity() const noexcept { return slots_.size(); }

  /// Takes as many from the front as fit, leaves those empty and returns how many.
  [[nodiscard]] std::size_t push(std::span<Packet> packets) noexcept {
    // Acquiring it keeps `read_` from being older than what the last writer saw.
    std::size_t first = claimed_.load(std::memory_order_acquire);
    std::size_t count = 0;
    do {
      const std::size_t room = read_.load(std::memory_order_acquire) + capacity() - first;
      count = std::min(packets.size(), room);
    } while (count != 0 && !claimed_.compare_exchange_weak(first, first + count));
    for (Packet& packet : packets.first(count))
      slot(first++).store(packet.release(), std::memory_order_release);
    return count;
  }

  /// Fills empty `packets` from the front and returns how many. One thread at a time.
  [[nodiscard]] std::size_t pop(std::span<Packet> packets) noexcept {
    const std::size_t first = read_.load(std::memory_order_relaxed);
    std::size_t count = 0;
    for (; count < packets.size(); ++count) {
      rte_mbuf* const mbuf = slot(first + count).load(std::memory_order_acquire);
      if (mbuf == nullptr) break;
      slot(first + count).store(nullptr, std::memory_order_relaxed);
      packets[count] = Packet{mbuf};
    }
    if (count != 0) read_.store(first + count, std::memory_order_release);
    return count;
  }

 private:
  /// Null until its writer has filled it.
  using Slot = std::atomic<rte_mbuf*>;

  [[nodiscard]] Slot& slot(std::size_t number) noexcept {
    return slots_[number & (capacity() - 1)];
  }

  std::vector<Slot> slots_;
  alignas(RTE_CACHE_LINE_SIZE) std::atomic<std::size_t> claimed_{0};
  alignas(RTE_CACHE_LINE_SIZE) std::atomic<std::size_t> read_{0};
};

}  // namespace pollux::pmd
