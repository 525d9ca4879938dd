#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include <pollux/settings.hpp>

#include "base/backoff.hpp"
#include "channel/host.hpp"
#include "pmd-glue/platform.hpp"
#include "pmd-glue/telemetry.hpp"
#include "pmd-glue/tsc_clock.hpp"
#include "runtime/checked_settings.hpp"
#include "runtime/engine_driver.hpp"

namespace pollux::runtime {

/// Engines on real ports, and the threads that run them.
class LaunchedHost final : public channel::Host {
 public:
  /// Throws `Error`.
  LaunchedHost(const Settings& settings, std::vector<Subnet> subnets, pmd::Ports ports);

  [[nodiscard]] std::span<channel::Driver* const> drivers() noexcept override { return drivers_; }
  [[nodiscard]] const Clock& clock() const noexcept override { return clock_; }
  void relax(std::uint64_t streak) noexcept override;
  void pause(Instant since, Instant deadline) noexcept override;
  [[nodiscard]] Duration patience() const noexcept override {
    return runs_inline_ || idle_ == Idle::spin ? kForever : kPatience;
  }

  /// What was launched, as a line for the log.
  [[nodiscard]] std::string summary() const;

 private:
  /// What one background thread runs, and where it sleeps.
  struct Thread {
    Sleeper sleeper;
    std::vector<EngineDriver*> engines;
  };

  void add_engines(std::size_t port, engine::Config config, const net::Faults& faults,
                   std::size_t count);
  [[nodiscard]] Thread& thread_of(std::size_t port, std::size_t engine) noexcept {
    return threads_[(engine * ports_ + port) % threads_.size()];
  }
  void publish_counters();
  void start_pollers();
  void poll(Thread& thread, const std::stop_token& stop);
  void start_watchdog();
  /// Holds the turns of its engines from `first` on, one inside the other.
  void suspend(pmd::Port& port, std::size_t first = 0);

  std::size_t ports_;
  // Shutdown is this order, from the bottom up.
  pmd::Platform platform_;
  pmd::TscClock clock_;
  bool runs_inline_;
  Idle idle_;
  std::deque<Thread> threads_;
  /// One for each port.
  std::deque<net::Crew> crews_;
  std::deque<EngineDriver> engines_;
  std::vector<channel::Driver*> drivers_;
  std::optional<pmd::Telemetry> telemetry_;
  std::vector<std::jthread> relays_;
  std::vector<std::jthread> runners_;
};

}  // namespace pollux::runtime
