#pragma once

#include <rte_ether.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "pmd-glue/link.hpp"
#include "pmd-glue/pool.hpp"
#include "pmd-glue/quirks.hpp"
#include "pmd-glue/receive_interrupt.hpp"

namespace pollux::pmd {

/// A DPDK port with one queue pair.
class Port final : public Link {
 public:
  /// Sets the port up and, unless it is relayed, starts it. `pool` must outlive it. Throws `Error`.
  Port(std::uint16_t id, const Quirks& quirks, Pool& pool,
       std::size_t max_frame = RTE_ETHER_MAX_LEN - RTE_ETHER_CRC_LEN);
  /// A port without a device or a name. It receives nothing, and discards what it is given.
  explicit Port(Pool& pool) noexcept;
  ~Port() override;

  [[nodiscard]] LinkTraits traits() const noexcept override { return traits_; }
  [[nodiscard]] std::size_t receive(std::span<Packet> packets) noexcept override;
  [[nodiscard]] std::size_t transmit(std::span<Packet> packets) noexcept override;
  [[nodiscard]] std::shared_ptr<void> map(std::span<std::byte> memory) override;
  [[nodiscard]] std::uint64_t bytes_copied() const noexcept override {
    return bytes_copied_.load(std::memory_order_relaxed);
  }

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] Pool& pool() const noexcept { return pool_; }
  [[nodiscard]] const ReceiveInterrupt& interrupt() const noexcept { return interrupt_; }
  /// The pool's packets that neither the driver nor a thread's cache can be keeping.
  [[nodiscard]] std::size_t spare_packets() const noexcept;

  /// From now on bursts move nothing and stay out of the driver. Not while one is running.
  void suspend() noexcept { path_.store(Path::none, std::memory_order_relaxed); }
  /// Any thread may call the next three, while the port is suspended.
  void resume() noexcept { path_.store(open_path_, std::memory_order_release); }
  [[nodiscard]] bool restart() const noexcept;
  [[nodiscard]] bool link_is_up() const noexcept;

 private:
  /// What a burst does.
  enum class Path : std::uint8_t { none, discard, direct, plain_frames };

  void recall() noexcept override;
  void start(const Quirks& quirks, std::size_t max_frame);
  void configure(const Quirks& quirks, std::size_t max_frame, bool interrupts);
  void check(int result, const char* step) const;
  /// Copies those that need it, and returns how many from the front are now plain.
  std::size_t make_plain(std::span<Packet> packets) noexcept;

  static constexpr std::uint16_t kNoDevice = RTE_MAX_ETHPORTS;

  std::uint16_t id_ = kNoDevice;
  std::atomic<Path> path_{Path::none};
  Path open_path_ = Path::direct;
  Pool& pool_;
  std::size_t packets_held_ = 0;
  std::atomic<std::uint64_t> bytes_copied_{0};
  LinkTraits traits_;
  std::string name_;
  ReceiveInterrupt interrupt_;
};

/// The name that the EAL knows a port by: "net_memif0", "0000:01:00.0".
[[nodiscard]] std::string port_name(std::uint16_t id);

}  // namespace pollux::pmd
