#include "tests/sim/model/world.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>

#include <pollux/error.hpp>

#include "tests/support/eal.hpp"

namespace pollux::sim {
namespace {

Seed newest_seed{};

pmd::Pool make_pool(const WorldOptions& options) {
  test::start_eal();
  return pmd::Pool{{.packets = options.mbufs, .frame_room = options.frame_room}};
}

void expect_full(const pmd::Pool& pool) {
  if (const std::size_t missing = pool.in_use(); missing > 0) {
    World::fail(std::to_string(missing) + " mbufs never came back to their pool");
  }
}

}  // namespace

World::World(const WorldOptions& options)
    : options_{options},
      end_of_time_{deadline_after(now(), options.time_limit)},
      random_{options.seed},
      pool_{make_pool(options)},
      network_{scheduler_, options.network, Seed{random_.next()}} {
  newest_seed = options.seed;
}

World::~World() {
  for (Host& host : hosts_) host.kill();
  expect_full(pool_);
  for (const Host& host : hosts_) {
    if (&host.pool() != &pool_) expect_full(host.pool());
  }
}

Host& World::add_host(const HostOptions& options) {
  const auto number = static_cast<std::uint32_t>(hosts_.size() + 1);
  if (number >= ~0U >> options_.subnet.prefix_length) {
    throw Error{"the world's subnet is full: give it kLargeSubnet"};
  }
  const Ipv4 address{static_cast<std::uint32_t>(options_.subnet.first) + number};
  return hosts_.emplace_back(*this, address, options);
}

void World::run_for(Duration time) {
  static_cast<void>(run_until([] { return false; }, time));
}

bool World::run_until(const std::function<bool()>& done, Duration limit) {
  const Instant deadline = deadline_after(now(), limit);
  wake_all();
  while (!done()) {
    if (!step(deadline)) return done();
  }
  return true;
}

void World::partition(std::initializer_list<Host*> hosts) {
  ++partitions_;
  for (Host* host : hosts) host->nic().switch_port().side = partitions_;
}

void World::heal() {
  for (Host& host : hosts_) host.nic().switch_port().side = 0;
}

void World::fail(std::string_view reason) noexcept {
  std::cerr << "simulation with seed " << static_cast<std::uint64_t>(newest_seed)
            << " failed: " << reason << '\n';
  std::abort();
}

bool World::step(Instant deadline) {
  if (scheduler_.step(std::min(deadline, end_of_time_))) return true;
  if (deadline > end_of_time_) fail("it has passed its time limit, and seems to hang");
  return false;
}

void World::wake_all() {
  for (Host& host : hosts_) host.wake();
}

}  // namespace pollux::sim
