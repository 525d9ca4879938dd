#include "tests/sim/model/host.hpp"

#include <algorithm>
#include <utility>

#include <pollux/error.hpp>

#include "tests/sim/model/process.hpp"
#include "tests/sim/model/world.hpp"

namespace pollux::sim {
namespace {

/// Two endpoints of one host could answer each other for ever without any time passing.
constexpr int kMaxStepsAtOnce = 64;
/// How much later a host goes on that could not finish.
constexpr Duration kBreath{100};

pmd::MacAddress mac_of(Ipv4 address) {
  const auto byte = [address](unsigned shift) {
    return static_cast<std::uint8_t>(static_cast<std::uint32_t>(address) >> shift);
  };
  return {0x02, 0, byte(24), byte(16), byte(8), byte(0)};
}

std::unique_ptr<pmd::Pool> make_own_pool(const World& world, std::size_t mbufs) {
  if (mbufs == 0) return nullptr;
  return std::make_unique<pmd::Pool>(
      pmd::Pool::Shape{.packets = mbufs, .frame_room = world.options().frame_room});
}

}  // namespace

Host::Host(World& world, Ipv4 address, const HostOptions& options)
    : world_{world},
      address_{address},
      options_{options},
      own_pool_{make_own_pool(world, options.mbufs)},
      pool_{own_pool_ ? *own_pool_ : world.pool()},
      alarm_{world.scheduler(), [this] { run(); }},
      nic_{world.scheduler(), world.network(), pool_,
           mac_of(address),   options.nic,     [this] { wake(); }} {
  restart();
}

Host::~Host() { kill(); }

Node Host::node() const {
  if (!alive()) throw Error{"host " + to_string(address_) + " is dead: restart it first"};
  return Node{process_};
}

void Host::pause() noexcept {
  if (!std::exchange(paused_, true)) paused_at_ = world_.now();
}

Duration Host::unattended(Instant from, Instant to) const noexcept {
  const Duration paused = std::max(resumed_at_ - std::max(paused_at_, from), Duration{});
  return std::min(to - from, paused + options_.reaction);
}

void Host::resume() {
  if (std::exchange(paused_, false)) resumed_at_ = world_.now();
  wake();
}

void Host::kill() noexcept {
  if (alive()) std::exchange(process_, nullptr)->kill();
  nic_.reset();
  ++changes_;
}

void Host::restart() {
  kill();
  const std::size_t spare =
      pool_.capacity() - std::min(pool_.capacity(), options_.engines * engine::kWorkingPackets);
  const engine::Config config{.address = address_,
                              .prefix_length = world_.options().subnet.prefix_length,
                              .mtu = options_.mtu,
                              .peer_timeout = options_.peer_timeout,
                              .lendable_packets = own_pool_ ? spare : spare / 2,
                              .arena_bytes = options_.arena_bytes};
  process_ = std::make_shared<Process>(*this, config, pool_, options_);
  resume();
}

void Host::wake() { alarm_.set_no_later_than(world_.now() + options_.reaction); }

void Host::run() {
  if (!alive() || paused_) return;
  catch_up();
  bool unfinished = !occupied_;
  for (int steps = 0; unfinished && steps < kMaxStepsAtOnce; ++steps) {
    run_applications();
    if (!alive() || paused_) return;
    unfinished = catch_up();
  }
  const Instant deadline = process_->next_deadline();
  alarm_.set(unfinished || deadline <= world_.now() ? world_.now() + kBreath : deadline);
}

bool Host::catch_up() {
  const bool worked = process_->catch_up();
  if (worked) ++changes_;
  return worked;
}

void Host::run_applications() {
  occupied_ = true;
  try {
    applications_.for_each([this](Application& application) {
      if (alive() && !paused_) application.step_();
    });
  } catch (...) {
    occupied_ = false;
    throw;
  }
  occupied_ = false;
}

void Host::block(Instant since, Instant deadline) noexcept {
  const bool was_occupied = std::exchange(occupied_, true);
  // A call from outside any application may follow sends on any host.
  if (!was_occupied && since == world_.now()) world_.wake_all();
  wake();
  const std::uint64_t seen = changes_;
  while (changes_ == seen && world_.step(deadline)) {
  }
  occupied_ = was_occupied;
  wake();  // For the applications, which have not seen what happened meanwhile.
}

Application::Application(Host& host, std::function<void()> step)
    : host_{host},
      step_{std::move(step)},
      timer_{host.world().scheduler(), [&host] { host.wake(); }} {
  host_.applications_.add(*this);
  host_.wake();
}

}  // namespace pollux::sim
