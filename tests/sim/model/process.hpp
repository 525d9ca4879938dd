#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "channel/host.hpp"
#include "engine/engine.hpp"

namespace pollux::sim {

class Host;

/// One life of a host: a real engine, and what a `Node` needs around it in place of the runtime.
///
/// A test's endpoints keep a killed process in memory until they are destroyed. It is then cut off
/// from the world, and their blocking calls use up a time of its own.
class Process final : public channel::Host, channel::Driver, Clock, pmd::Link {
 public:
  Process(sim::Host& host, const engine::Config& config, pmd::Pool& pool, bool runs_inline);

  void kill() noexcept;

  /// Runs the engine for as long as it has work, and says whether it has had any since the last
  /// call, in the application's own turns too.
  bool catch_up() noexcept;
  [[nodiscard]] Instant next_deadline() const noexcept { return engine_.next_deadline(); }

  [[nodiscard]] std::span<Driver* const> drivers() noexcept override { return drivers_; }
  [[nodiscard]] const Clock& clock() const noexcept override { return *this; }
  void relax(std::uint64_t /*streak*/) noexcept override {}
  void pause(Instant since, Instant deadline) noexcept override;

 private:
  bool turn() noexcept override;
  void flush(channel::Outbox& outbox) noexcept override;
  [[nodiscard]] bool send_ahead(channel::Outbox& outbox, const channel::Target& target,
                                Bytes packed) noexcept override {
    return enter() && engine_.send_ahead(outbox, target, packed);
  }
  void control(const std::function<void(channel::Control&)>& request) override;
  [[nodiscard]] Counters counters() const override { return engine_.counters(); }
  [[nodiscard]] Survey survey() override { return engine_.survey(); }

  [[nodiscard]] Instant now() const noexcept override;
  [[nodiscard]] Duration unattended(Instant from, Instant to) const noexcept override;

  [[nodiscard]] pmd::LinkTraits traits() const noexcept override { return traits_; }
  [[nodiscard]] std::size_t receive(std::span<pmd::Packet> packets) noexcept override;
  [[nodiscard]] std::size_t transmit(std::span<pmd::Packet> packets) noexcept override;
  [[nodiscard]] std::shared_ptr<void> map(std::span<std::byte> memory) override;

  /// Tells the host that the application has used the engine. False if that may not run now.
  bool enter() noexcept;

  /// Null once killed.
  sim::Host* host_;
  Instant time_after_death_;
  pmd::LinkTraits traits_;
  bool worked_ = false;
  std::array<Driver*, 1> drivers_{this};
  engine::Engine engine_;
};

}  // namespace pollux::sim
