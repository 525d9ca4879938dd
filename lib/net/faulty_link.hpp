#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>

#include "pmd-glue/link.hpp"
#include "pmd-glue/pool.hpp"

namespace pollux::net {

/// Fractions of frames, from 0 to 1.
struct Faults {
  double drop = 0;
  double duplicate = 0;
  double reorder = 0;
  double corrupt = 0;

  [[nodiscard]] bool any() const noexcept { return drop + duplicate + reorder + corrupt > 0; }
};

/// A link that harms the frames it transmits. The same seed harms the same frames.
///
/// Like a NIC it has a short queue: it takes one burst that the inner link refuses, and then
/// refuses too.
class FaultyLink final : public pmd::Link {
 public:
  /// A reordered frame lets at most this many later ones pass,
  static constexpr unsigned kMaxOvertakers = 4;
  /// or else leaves after this many calls of `receive` and `transmit`.
  static constexpr unsigned kMaxCallsHeld = 16;
  static constexpr std::size_t kMaxHeld = 8;
  /// The most packets that it keeps from the pool: a burst, its duplicates, and the reordered.
  static constexpr std::size_t kMaxPackets = 2 * pmd::kBurst + kMaxHeld;

  /// `inner` and `pool` must outlive it.
  FaultyLink(pmd::Link& inner, pmd::Pool& pool, const Faults& faults, std::uint64_t seed) noexcept;

  [[nodiscard]] pmd::LinkTraits traits() const noexcept override;
  [[nodiscard]] std::size_t receive(std::span<pmd::Packet> packets) noexcept override;
  [[nodiscard]] std::size_t transmit(std::span<pmd::Packet> packets) noexcept override;
  [[nodiscard]] pmd::Loans& loans() noexcept override { return inner_.loans(); }
  [[nodiscard]] std::shared_ptr<void> map(std::span<std::byte> memory) override {
    return inner_.map(memory);
  }
  [[nodiscard]] std::uint64_t bytes_copied() const noexcept override {
    return inner_.bytes_copied();
  }

 private:
  struct Held {
    pmd::Packet packet;
    unsigned overtakers_left = 0;
    unsigned calls_left = 0;
  };

  bool happens(double fraction) noexcept;
  void harm(pmd::Packet packet) noexcept;
  void flip_a_bit(pmd::Packet& packet) noexcept;
  bool hold(const pmd::Packet& packet) noexcept;
  /// Counts down one of each held frame's allowances, and queues those that have used it up.
  void age_held(unsigned Held::* allowance) noexcept;
  void enqueue(pmd::Packet packet) noexcept;
  /// Returns whether the queue is now empty.
  bool drain() noexcept;

  pmd::Link& inner_;
  pmd::Pool& pool_;
  Faults faults_;
  std::mt19937_64 random_;
  std::array<Held, kMaxHeld> held_;
  std::size_t held_count_ = 0;
  std::array<pmd::Packet, kMaxPackets> queue_;
  std::size_t queue_begin_ = 0;
  std::size_t queue_end_ = 0;
};

}  // namespace pollux::net
