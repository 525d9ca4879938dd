#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "pmd-glue/link.hpp"
#include "pmd-glue/receive_interrupt.hpp"

namespace pollux::pmd {

class Port;

/// A receive queue and a transmit queue of a port. Aligned, for each has a core of its own.
class alignas(64) QueuePair final : public Link {
 public:
  /// It moves nothing until its port opens it.
  QueuePair(Port& port, std::uint16_t index) noexcept;

  [[nodiscard]] LinkTraits traits() const noexcept override;
  [[nodiscard]] std::size_t receive(std::span<Packet> packets) noexcept override;
  [[nodiscard]] std::size_t transmit(std::span<Packet> packets) noexcept override;
  [[nodiscard]] std::shared_ptr<void> map(std::span<std::byte> memory) override;
  [[nodiscard]] std::uint64_t bytes_copied() const noexcept override {
    return bytes_copied_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] Port& port() const noexcept { return port_; }
  [[nodiscard]] const ReceiveInterrupt& interrupt() const noexcept { return interrupt_; }

 private:
  friend Port;

  /// What a burst does. Each direction has one word, so that its usual case costs one test.
  enum class Inflow : std::uint8_t { none, direct, from_kernel };
  enum class Outflow : std::uint8_t { none, discard, direct, fitted };

  /// Frames come in only if they can go out.
  void open(Outflow outflow) noexcept;
  /// Any thread: the next burst is to come from the port's `KernelArp`.
  void expect_kernel_frames() noexcept;
  std::size_t receive_from_kernel(std::span<Packet> packets) noexcept;
  /// Makes frames what the driver needs, and returns how many from the front are ready.
  std::size_t fit(std::span<Packet> packets) noexcept;
  void recall() noexcept override;
  /// Shortly before a lone frame is due, by the wait for the last one, readies the way for its
  /// answer.
  void note_poll(std::size_t frames) noexcept;

  std::uint16_t port_id_;
  std::uint16_t index_;
  std::atomic<Inflow> inflow_{Inflow::none};
  std::atomic<Outflow> outflow_{Outflow::none};
  bool warms_ = false;
  std::uint32_t empty_polls_ = 0;
  std::uint32_t warm_at_ = 0;
  Port& port_;
  std::atomic<std::uint64_t> bytes_copied_{0};
  ReceiveInterrupt interrupt_;
};

}  // namespace pollux::pmd
