#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>

#include "pmd-glue/choices.hpp"
#include "pmd-glue/link.hpp"
#include "pmd-glue/pool.hpp"
#include "pmd-glue/queue_pair.hpp"
#include "pmd-glue/quirks.hpp"
#include "pmd-glue/threads.hpp"

namespace pollux::pmd {

class KernelArp;
class LinkWatcher;

/// A DPDK port: a device, and queue pairs that share its pool.
class Port : Pinned {
 public:
  using Needs = PortNeeds;

  /// Sets the port up and, unless it is relayed, starts it. `pool` must outlive it. Throws `Error`.
  /// Its own threads, which mostly sleep, run on `background`.
  Port(std::uint16_t id, const Quirks& quirks, Pool& pool, const Needs& needs = {},
       const Cpus& background = this_thread_cpus());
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
  /// What was chosen for it, for the log.
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] Pool& pool() const noexcept { return pool_; }
  /// The pool's packets that neither the driver nor a thread's cache can be keeping. The port's
  /// engines must share them.
  [[nodiscard]] std::size_t spare_packets() const noexcept;

  /// From now on bursts move nothing and stay out of the driver. Not while one is running.
  void suspend() noexcept;
  /// Any thread may call the next three, while the port is suspended.
  void resume() noexcept;
  [[nodiscard]] bool restart() const noexcept;
  [[nodiscard]] bool link_is_up() const noexcept;

  /// For the rest of pmd-glue.
  [[nodiscard]] std::uint16_t id() const noexcept { return id_; }

 private:
  friend QueuePair;

  void choose();
  void start();
  void configure(bool interrupts);
  /// Sets up the filters and rules.
  void direct_frames();
  void overhear_arp(unsigned interface, const Cpus& cpus);
  void watch_link(const Cpus& cpus);
  void check(int result, const char* step) const;
  [[noreturn]] void fail(const char* step, const std::string& cause) const;

  [[nodiscard]] bool can_map() const noexcept;

  static constexpr std::uint16_t kNoDevice = RTE_MAX_ETHPORTS;

  std::uint16_t id_ = kNoDevice;
  Quirks quirks_;
  Needs needs_;
  Choices choices_;
  Pool& pool_;
  std::size_t packets_held_ = 0;
  bool steered_ = false;
  LinkTraits traits_;
  std::string name_;
  std::string driver_;
  std::deque<QueuePair> queues_;
  std::unique_ptr<KernelArp> kernel_arp_;
  std::unique_ptr<LinkWatcher> link_watcher_;
};

/// The name that the EAL knows a port by: "net_memif0", "0000:01:00.0".
[[nodiscard]] std::string port_name(std::uint16_t id);

}  // namespace pollux::pmd
