#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <initializer_list>
#include <string_view>

#include "pmd-glue/pool.hpp"
#include "tests/sim/model/host.hpp"
#include "tests/sim/model/network.hpp"
#include "tests/sim/model/random.hpp"
#include "tests/sim/model/scheduler.hpp"

namespace pollux::sim {

struct Subnet {
  Ipv4 first;
  unsigned prefix_length;
};

/// 192.0.2.0/24, which is reserved for examples.
inline constexpr Subnet kSmallSubnet{Ipv4{0xc0000200}, 24};
/// 198.18.0.0/15, which is reserved for benchmarks: for more than 254 hosts.
inline constexpr Subnet kLargeSubnet{Ipv4{0xc6120000}, 15};

struct WorldOptions {
  Seed seed{1};
  SwitchOptions network;
  Subnet subnet = kSmallSubnet;
  /// The pool that hosts share.
  std::size_t mbufs = 8192;
  std::size_t frame_room = 2048;
  /// A run that passes this much virtual time is taken to hang.
  Duration time_limit = std::chrono::hours{1};
};

/// Real engines on real mbufs, joined by a model of a switch, in one thread and in virtual time.
/// The same seed and the same calls give the same run.
///
/// Time passes only in `run_for`, in `run_until` and in an endpoint's blocking calls. Endpoints,
/// applications, filters and alarms must be destroyed before their world.
class World : Pinned {
 public:
  explicit World(const WorldOptions& options = {});
  /// Fails if an mbuf has not come back to its pool.
  ~World();

  /// Hosts get the subnet's addresses in order, from 192.0.2.1.
  Host& add_host(const HostOptions& options = {});

  void run_for(Duration time);
  /// Says whether `done` came true within `limit`. It is asked after every event, and only looks.
  [[nodiscard]] bool run_until(const std::function<bool()>& done,
                               Duration limit = std::chrono::seconds{10});

  /// Cuts these hosts off from all others, until `heal`.
  void partition(std::initializer_list<Host*> hosts);
  void heal();

  [[nodiscard]] Instant now() const noexcept { return scheduler_.now(); }
  [[nodiscard]] const WorldOptions& options() const noexcept { return options_; }
  [[nodiscard]] Scheduler& scheduler() noexcept { return scheduler_; }
  [[nodiscard]] Network& network() noexcept { return network_; }
  [[nodiscard]] Faults& faults() noexcept { return network_.faults(); }
  [[nodiscard]] Random& random() noexcept { return random_; }
  [[nodiscard]] pmd::Pool& pool() noexcept { return pool_; }
  [[nodiscard]] std::deque<Host>& hosts() noexcept { return hosts_; }

  /// Prints the reason and the newest world's seed, and aborts: the model is called from `noexcept`
  /// code.
  [[noreturn]] static void fail(std::string_view reason) noexcept;

 private:
  friend class Host;

  bool step(Instant deadline);
  /// A dedicated engine's rings change without the model's knowledge.
  void wake_all();

  WorldOptions options_;
  Scheduler scheduler_;
  Instant end_of_time_;
  Random random_;
  pmd::Pool pool_;
  Network network_;
  std::deque<Host> hosts_;
  unsigned partitions_ = 0;
};

}  // namespace pollux::sim
