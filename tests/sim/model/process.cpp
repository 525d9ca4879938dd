#include "tests/sim/model/process.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "tests/sim/model/host.hpp"
#include "tests/sim/model/world.hpp"

namespace pollux::sim {
namespace {

/// Turns take no virtual time, so an engine that always claims work would stop the clock for good.
constexpr int kMaxTurnsAtOnce = 1'000'000;

}  // namespace

Process::Process(sim::Host& host, const engine::Config& config, pmd::Pool& pool, bool runs_inline)
    : Driver{config.address, runs_inline},
      host_{&host},
      traits_{host.nic().traits()},
      engine_{config, *this, pool, *this} {}

void Process::kill() noexcept {
  time_after_death_ = now();
  host_ = nullptr;
}

bool Process::catch_up() noexcept {
  for (int turns = 0; engine_.thorough_turn(); ++turns) {
    worked_ = true;
    if (turns == kMaxTurnsAtOnce) World::fail("an engine never runs out of work");
  }
  return std::exchange(worked_, false);
}

void Process::pause(Instant since, Instant deadline) noexcept {
  if (host_ != nullptr) return host_->block(since, deadline);
  if (catch_up()) return;
  const Instant next = deadline == kNever ? next_deadline() : deadline;
  if (next == kNever) World::fail("a call on a killed host waits for ever");
  time_after_death_ = std::max(next, time_after_death_ + Duration{1});
}

bool Process::enter() noexcept {
  if (host_ == nullptr) return true;
  host_->wake();
  return !host_->paused();
}

bool Process::turn() noexcept {
  const bool worked = enter() && engine_.turn();
  worked_ = worked_ || worked;
  set_hurried(engine_.is_hurried());
  return worked;
}

void Process::flush(channel::Outbox& outbox) noexcept {
  if (enter()) engine_.flush(outbox);
}

void Process::control(const std::function<void(channel::Control&)>& request) {
  enter();
  request(engine_.control());
}

Instant Process::now() const noexcept {
  return host_ != nullptr ? host_->world().now() : time_after_death_;
}

Duration Process::unattended(Instant from, Instant to) const noexcept {
  return host_ != nullptr ? host_->unattended(from, to) : to - from;
}

std::size_t Process::receive(std::span<pmd::Packet> packets) noexcept {
  return host_ != nullptr ? host_->nic().receive(packets) : 0;
}

std::size_t Process::transmit(std::span<pmd::Packet> packets) noexcept {
  if (host_ != nullptr) return host_->nic().transmit(packets);
  for (pmd::Packet& packet : packets) packet = {};
  return packets.size();
}

std::shared_ptr<void> Process::map(std::span<std::byte> memory) {
  return host_ != nullptr ? host_->nic().map(memory) : nullptr;
}

}  // namespace pollux::sim
