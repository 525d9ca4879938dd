#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include <pollux/node.hpp>

#include "tests/sim/model/hooks.hpp"
#include "tests/sim/model/nic.hpp"

namespace pollux::sim {

class Application;
class Process;
class World;

struct HostOptions {
  /// An inline host behaves as if its application never stopped polling.
  Progress progress = Progress::dedicated;
  NicOptions nic;
  std::size_t mtu = 1500;
  Duration peer_timeout = std::chrono::seconds{2};
  /// The size of a pool of its own. With 0 it shares the world's, and may lend half of that.
  std::size_t mbufs = 0;
  /// Address space only, but all hosts take theirs from one process.
  std::size_t arena_bytes = std::size_t{4} << 30U;
  /// How long it takes to notice work. Work itself takes no time, so this is what makes bursts.
  Duration reaction{};
  /// At least as many as its NIC has queues.
  std::size_t engines = 1;
};

/// A machine on the switch, running one node. It costs nothing until something wakes it: a frame,
/// room in its NIC, a deadline of its engine, or its application.
class Host : Pinned {
 public:
  /// For `World::add_host`.
  Host(World& world, Ipv4 address, const HostOptions& options);
  ~Host();

  /// Throws `Error` while the host is dead.
  [[nodiscard]] Node node() const;
  [[nodiscard]] Endpoint open(const EndpointOptions& options = {}) const {
    return node().open(options);
  }
  [[nodiscard]] Counters counters() const { return node().counters(); }

  /// Stops the engine and the applications, as SIGSTOP would. The clock and the NIC run on.
  void pause() noexcept;
  void resume();
  /// Nothing more leaves it. Its endpoints are best destroyed soon, for they may hold mbufs.
  void kill() noexcept;
  /// Kills it if need be, and starts a new node at the same address.
  void restart();

  /// Needed only after an `Alarm`, or another host's application, has used one of its endpoints.
  void wake();

  [[nodiscard]] bool alive() const noexcept { return process_ != nullptr; }
  [[nodiscard]] bool paused() const noexcept { return paused_; }
  [[nodiscard]] Ipv4 address() const noexcept { return address_; }
  [[nodiscard]] Nic& nic() noexcept { return nic_; }
  [[nodiscard]] pmd::Pool& pool() const noexcept { return pool_; }
  [[nodiscard]] World& world() const noexcept { return world_; }

 private:
  friend class Application;
  friend class Process;

  void run();
  bool catch_up();
  void run_applications();
  [[nodiscard]] Duration unattended(Instant from, Instant to) const noexcept;
  /// Runs the world until this host's engine has done something, or until `deadline`.
  void block(Instant since, Instant deadline) noexcept;

  World& world_;
  Ipv4 address_;
  HostOptions options_;
  std::unique_ptr<pmd::Pool> own_pool_;
  pmd::Pool& pool_;
  Alarm alarm_;
  Nic nic_;
  std::shared_ptr<Process> process_;
  Hooks<Application> applications_;
  bool paused_ = false;
  /// The latest pause.
  Instant paused_at_;
  Instant resumed_at_;
  /// The host has one thread, which is now in a callback or in a blocking call.
  bool occupied_ = false;
  /// Grows whenever the engine has worked or died.
  std::uint64_t changes_ = 0;
};

/// While it lives, `step` is called whenever its host has run, and should do all that it can.
///
/// A step may make a blocking call, and the rest of the world then goes on inside that call. So of
/// two steps that block, the first cannot return before the second.
class Application : Pinned {
 public:
  Application(Host& host, std::function<void()> step);
  ~Application() { host_.applications_.remove(*this); }

  /// Asks for a step at `when`, in place of any that it asked for before.
  void wake_at(Instant when) { timer_.set(when); }

 private:
  friend class Host;

  Host& host_;
  std::function<void()> step_;
  Alarm timer_;
};

}  // namespace pollux::sim
