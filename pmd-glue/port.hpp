#pragma once

#include <rte_ether.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>

#include "pmd-glue/link.hpp"
#include "pmd-glue/pool.hpp"
#include "pmd-glue/queue_pair.hpp"
#include "pmd-glue/quirks.hpp"

namespace pollux::pmd {

/// What is asked of a port.
struct PortNeeds {
  /// With its Ethernet header.
  std::size_t max_frame = RTE_ETHER_MAX_LEN - RTE_ETHER_CRC_LEN;
  /// One pair for each engine, up to `kMaxEngines`. The port may give fewer.
  std::size_t queues = 1;
};

/// A DPDK port: a device, and queue pairs that share its pool.
class Port : Pinned {
 public:
  using Needs = PortNeeds;

  /// Sets the port up and, unless it is relayed, starts it. `pool` must outlive it. Throws `Error`.
  Port(std::uint16_t id, const Quirks& quirks, Pool& pool, const Needs& needs = {});
  /// A port without a device or a name. It receives nothing, and discards what it is given.
  explicit Port(Pool& pool, const Needs& needs = {});
  ~Port();

  /// At least one.
  [[nodiscard]] std::deque<QueuePair>& queues() noexcept { return queues_; }
  [[nodiscard]] const std::deque<QueuePair>& queues() const noexcept { return queues_; }
  [[nodiscard]] const LinkTraits& traits() const noexcept { return traits_; }
  /// As `Link::map`, for all of its queues.
  [[nodiscard]] std::shared_ptr<void> map(std::span<std::byte> memory);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] Pool& pool() const noexcept { return pool_; }
  /// The pool's packets that neither the driver nor a thread's cache can be keeping. The port's
  /// engines must share them.
  [[nodiscard]] std::size_t spare_packets() const noexcept;

  /// From now on bursts move nothing and stay out of the driver. Not while one is running.
  void suspend() noexcept { set_path(Path::none); }
  /// Any thread may call the next three, while the port is suspended.
  void resume() noexcept { set_path(open_path_); }
  [[nodiscard]] bool restart() const noexcept;
  [[nodiscard]] bool link_is_up() const noexcept;

  /// For the rest of pmd-glue.
  [[nodiscard]] std::uint16_t id() const noexcept { return id_; }

 private:
  using Path = QueuePair::Path;

  void start(const Quirks& quirks, std::size_t max_frame);
  void configure(const Quirks& quirks, std::size_t max_frame, bool interrupts);
  void check(int result, const char* step) const;
  void set_path(Path path) noexcept;

  static constexpr std::uint16_t kNoDevice = RTE_MAX_ETHPORTS;

  std::uint16_t id_ = kNoDevice;
  Path open_path_ = Path::direct;
  std::size_t engines_;
  Pool& pool_;
  std::size_t packets_held_ = 0;
  LinkTraits traits_;
  std::string name_;
  std::deque<QueuePair> queues_;
};

/// The name that the EAL knows a port by: "net_memif0", "0000:01:00.0".
[[nodiscard]] std::string port_name(std::uint16_t id);

}  // namespace pollux::pmd
