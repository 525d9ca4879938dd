#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "channel/host.hpp"
#include "engine/engine.hpp"

namespace pollux::sim {

class Host;
struct HostOptions;

/// One life of a host: real engines, and what a `Node` needs around them in place of the runtime.
///
/// A test's endpoints keep a killed process in memory until they are destroyed. It is then cut off
/// from the world, and their blocking calls use up a time of its own.
class Process final : public channel::Host, Clock {
 public:
  /// Draws each engine's seed, and divides the lendable packets among them.
  Process(sim::Host& host, engine::Config config, pmd::Pool& pool, const HostOptions& options);

  void kill() noexcept;

  /// Runs the engines for as long as they have work, and says whether they have had any since the
  /// last call, in the application's own turns too.
  bool catch_up() noexcept;
  [[nodiscard]] Instant next_deadline() const noexcept;

  [[nodiscard]] std::span<channel::Driver* const> drivers() noexcept override { return drivers_; }
  [[nodiscard]] const Clock& clock() const noexcept override { return *this; }
  void relax(std::uint64_t /*streak*/) noexcept override {}
  void pause(Instant since, Instant deadline) noexcept override;

 private:
  /// One engine, and its queue pair of the NIC.
  class Core final : public channel::Driver, pmd::Link {
   public:
    Core(Process& process, const engine::Config& config, pmd::Pool& pool, bool runs_inline);

    [[nodiscard]] engine::Engine& engine() noexcept { return engine_; }
    [[nodiscard]] const engine::Engine& engine() const noexcept { return engine_; }

   private:
    bool turn() noexcept override;
    void flush(channel::Outbox& outbox) noexcept override;
    [[nodiscard]] bool send_ahead(channel::Outbox& outbox, const channel::Target& target,
                                  Bytes packed) noexcept override {
      return process_.enter() && engine_.send_ahead(outbox, target, packed);
    }
    [[nodiscard]] bool gather(channel::Outbox& outbox, channel::RingPosition written,
                              const channel::Target& target, Bytes message) noexcept override {
      return process_.enter() && engine_.gather(outbox, written, target, message);
    }
    void transmit() noexcept override {
      if (process_.enter()) engine_.transmit();
    }
    void control(const std::function<void(channel::Control&)>& request) override;
    [[nodiscard]] Counters counters() const override { return engine_.counters(); }
    [[nodiscard]] Survey survey() override { return engine_.survey(); }

    [[nodiscard]] pmd::LinkTraits traits() const noexcept override { return process_.traits_; }
    [[nodiscard]] std::size_t receive(std::span<pmd::Packet> packets) noexcept override;
    [[nodiscard]] std::size_t transmit(std::span<pmd::Packet> packets) noexcept override;
    [[nodiscard]] std::shared_ptr<void> map(std::span<std::byte> memory) override;

    Process& process_;
    std::size_t queue_;
    engine::Engine engine_;
  };

  [[nodiscard]] Instant now() const noexcept override;
  [[nodiscard]] Duration unattended(Instant from, Instant to) const noexcept override;

  /// Tells the host that the application has used an engine. False if that may not run now.
  bool enter() noexcept;

  /// Null once killed.
  sim::Host* host_;
  Instant time_after_death_;
  pmd::LinkTraits traits_;
  bool worked_ = false;
  net::Crew crew_;
  std::deque<Core> cores_;
  std::vector<channel::Driver*> drivers_;
};

}  // namespace pollux::sim
