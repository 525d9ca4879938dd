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

  /// What a burst does.
  enum class Path : std::uint8_t { none, discard, direct, plain_frames };

  void recall() noexcept override;
  /// Copies those that need it, and returns how many from the front are now plain.
  std::size_t make_plain(std::span<Packet> packets) noexcept;

  std::uint16_t port_id_;
  std::uint16_t index_;
  std::atomic<Path> path_{Path::none};
  Port& port_;
  std::atomic<std::uint64_t> bytes_copied_{0};
  ReceiveInterrupt interrupt_;
};

}  // namespace pollux::pmd
