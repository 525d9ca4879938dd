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

Process::Process(sim::Host& host, engine::Config config, pmd::Pool& pool,
                 const HostOptions& options)
    : host_{&host},
      traits_{host.nic().traits()},
      // Nobody needs waking, for `catch_up` goes on until a whole round has found no work.
      crew_{{options.engines, options.nic.queues, config.lendable_packets},
            [](std::size_t /*engine*/) {}} {
  config.lendable_packets = crew_.packets_each();
  for (std::size_t index = 0; index < crew_.size(); ++index) {
    config.seat = crew_.seat(index);
    config.seed = {host.world().random().next(), host.world().random().next()};
    drivers_.push_back(
        &cores_.emplace_back(*this, config, pool, options.progress == Progress::inlined));
  }
}

Process::Core::Core(Process& process, const engine::Config& config, pmd::Pool& pool,
                    bool runs_inline)
    : Driver{config.address, runs_inline},
      process_{process},
      queue_{config.seat.index},
      engine_{config, *this, pool, process} {}

void Process::kill() noexcept {
  time_after_death_ = now();
  host_ = nullptr;
}

bool Process::catch_up() noexcept {
  const auto turn_all = [this] {
    bool worked = false;
    for (Core& core : cores_) worked |= core.engine().thorough_turn();
    return worked;
  };
  for (int turns = 0; turn_all(); ++turns) {
    worked_ = true;
    if (turns == kMaxTurnsAtOnce) World::fail("an engine never runs out of work");
  }
  return std::exchange(worked_, false);
}

Instant Process::next_deadline() const noexcept {
  Instant next = kNever;
  for (const Core& core : cores_) next = std::min(next, core.engine().next_deadline());
  return next;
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

Instant Process::now() const noexcept {
  return host_ != nullptr ? host_->world().now() : time_after_death_;
}

Duration Process::unattended(Instant from, Instant to) const noexcept {
  return host_ != nullptr ? host_->unattended(from, to) : to - from;
}

bool Process::Core::turn() noexcept {
  const bool worked = process_.enter() && engine_.turn();
  process_.worked_ |= worked;
  set_hurried(engine_.is_hurried());
  if (runs_inline()) wave().on_turn(worked ? engine_.reports() : 0);
  return worked;
}

void Process::Core::flush(channel::Outbox& outbox) noexcept {
  if (process_.enter()) engine_.flush(outbox);
}

void Process::Core::control(const std::function<void(channel::Control&)>& request) {
  process_.enter();
  request(engine_.control());
}

std::size_t Process::Core::receive(std::span<pmd::Packet> packets) noexcept {
  return process_.host_ != nullptr ? process_.host_->nic().receive(queue_, packets) : 0;
}

std::size_t Process::Core::transmit(std::span<pmd::Packet> packets) noexcept {
  if (process_.host_ != nullptr) return process_.host_->nic().transmit(packets);
  for (pmd::Packet& packet : packets) packet = {};
  return packets.size();
}

std::shared_ptr<void> Process::Core::map(std::span<std::byte> memory) {
  return process_.host_ != nullptr ? process_.host_->nic().map(memory) : nullptr;
}

}  // namespace pollux::sim
