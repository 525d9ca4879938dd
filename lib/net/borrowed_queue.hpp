#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "net/crew.hpp"
#include "pmd-glue/link.hpp"
#include "pmd-glue/pool.hpp"

namespace pollux::net {

/// The link of an engine without a queue pair: it passes each frame to a sibling that has one.
///
/// Lent memory is copied first. Loans are counted by the thread that made them, and it would be the
/// sibling's that frees the frame.
class BorrowedQueue final : public pmd::Link {
 public:
  /// `traits` are those of the sibling's link.
  BorrowedQueue(const Seat& seat, const pmd::LinkTraits& traits, pmd::Pool& pool) noexcept
      : crew_{*seat.crew}, queue_{crew_.queue_of(seat.index)}, traits_{traits}, pool_{pool} {
    traits_.needs_mapping = false;
  }

  [[nodiscard]] pmd::LinkTraits traits() const noexcept override { return traits_; }
  [[nodiscard]] std::size_t receive(std::span<pmd::Packet> /*packets*/) noexcept override {
    return 0;
  }
  [[nodiscard]] std::size_t transmit(std::span<pmd::Packet> packets) noexcept override {
    std::size_t whole = 0;
    while (whole < packets.size() && make_whole(packets[whole])) ++whole;
    const std::size_t taken = crew_.departures(queue_).push(packets.first(whole));
    if (taken != 0) crew_.wake(queue_);
    return taken;
  }
  [[nodiscard]] std::uint64_t bytes_copied() const noexcept override {
    return bytes_copied_.load(std::memory_order_relaxed);
  }

 private:
  /// False if the pool has run dry.
  [[nodiscard]] bool make_whole(pmd::Packet& packet) noexcept {
    if (packet.contiguous()) return true;
    pmd::Packet copy = pool_.copy(packet);
    if (!copy) return false;
    bytes_copied_.store(bytes_copied() + packet.size() - packet.bytes().size(),
                        std::memory_order_relaxed);
    packet = std::move(copy);
    return true;
  }

  Crew& crew_;
  std::size_t queue_;
  pmd::LinkTraits traits_;
  pmd::Pool& pool_;
  std::atomic<std::uint64_t> bytes_copied_{0};
};

}  // namespace pollux::net
