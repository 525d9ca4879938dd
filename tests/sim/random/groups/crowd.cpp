#include "tests/sim/random/groups/crowd.hpp"

#include "tests/sim/random/groups/society.hpp"

namespace pollux::sim::randomized::groups {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kHosts = 64;
constexpr std::size_t kGroups = 3;
constexpr MemberOptions kSmallest{.receive_budget = 16 << 10, .send_budget = 16 << 10};

void gather(World& world, Society& society, Dice& dice) {
  for (std::size_t count = 0; count < kHosts; ++count) {
    world.add_host(
        {.progress = dice.one_of({Progress::dedicated, Progress::inlined}), .reaction = 1us});
  }
  for (std::size_t group = 0; group < kGroups; ++group) {
    const Charter& charter = society.charters.emplace_back(
        Charter{{static_cast<char>('a' + group)},
                world.hosts()[group].address(),
                {.fanout = dice.one_of<std::size_t>({1, 2, 4}),
                 .order = dice.one_of({Order::sender, Order::sender, Order::total}),
                 .window = kMinGroupWindow}});
    for (std::size_t host = 0; host < kHosts; ++host) {
      if ((host + 1) % kGroups != group) society.enter(world.hosts()[host], charter, kSmallest);
    }
  }
}

}  // namespace

std::vector<std::string> run_crowd(Seed seed, bool traces) {
  Dice dice{Seed{~static_cast<std::uint64_t>(seed)}};
  World world{{.seed = seed}};
  History history{world.scheduler(), traces};
  history.peer_timeout = HostOptions{}.peer_timeout;
  Society society{world, history, dice};
  world.faults().set_rates({.drop = 0.01});
  gather(world, society, dice);
  if (!society.settle()) return history.faults;

  for (Participant& participant : society.participants) {
    // More than a window, and from all of them many times a budget.
    participant.post(kMinGroupWindow * participant.group().frame_capacity() + 1, true);
    if (dice.chance(0.2)) participant.rest(dice.up_to(5ms));
  }
  if (society.settle()) society.check();
  return history.faults;
}

}  // namespace pollux::sim::randomized::groups
