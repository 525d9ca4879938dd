#include <cstdlib>
#include <sstream>

#include <catch2/catch.hpp>

#include "tests/sim/random/groups/crowd.hpp"
#include "tests/sim/random/trial.hpp"

namespace pollux::sim::randomized {
namespace {

struct Seeds {
  std::uint64_t first = 1;
  std::uint64_t last = 1;
};

/// `POLLUX_SEEDS=1000-1999` chooses others. `POLLUX_SEEDS=7` runs one and prints all that happens.
Seeds chosen_seeds(Seeds seeds) {
  const char* const choice = std::getenv("POLLUX_SEEDS");
  if (choice == nullptr) return seeds;
  std::istringstream text{choice};
  text >> seeds.first;
  seeds.last = seeds.first;
  if (!text.eof() && text.get() == '-') text >> seeds.last;
  if (text.fail() || !text.eof() || seeds.last < seeds.first) {
    FAIL("POLLUX_SEEDS is '" << choice << "': write a seed, or a range like 1-500");
  }
  return seeds;
}

template <class Run>
void run_seeds(const char* tag, std::uint64_t usual, Run run) {
  const Seeds seeds = chosen_seeds({.last = usual});
  for (std::uint64_t seed = seeds.first; seed <= seeds.last; ++seed) {
    INFO("to see it happen: POLLUX_SEEDS=" << seed << " tests/run sim -- '" << tag << "'");
    const std::vector<std::string> faults = run(Seed{seed}, seeds.first == seeds.last);
    if (faults.empty()) {
      SUCCEED();
    } else {
      FAIL_CHECK("seed " << seed << " at " << faults.front());
    }
  }
}

TEST_CASE("random traffic and faults break no promise", "[random]") {
  run_seeds("[random]", 500,
            [](Seed seed, bool traces) { return Trial{seed, false, traces}.run(); });
}

TEST_CASE("random groups and faults break no promise", "[random-groups]") {
  run_seeds("[random-groups]", 200,
            [](Seed seed, bool traces) { return Trial{seed, true, traces}.run(); });
}

// In these, a member gives up its owner unheard, and another then joins on the same node.
TEST_CASE("no send completes without a lost member before its loss is announced", "[groups]") {
  const Seed seed = GENERATE(Seed{5356}, Seed{6234}, Seed{6315});
  const std::vector<std::string> faults = Trial{seed, true, false}.run();
  CAPTURE(faults);
  CHECK(faults.empty());
}

TEST_CASE("64 senders in three groups finish with the smallest buffers", "[crowd]") {
  run_seeds("[crowd]", 2, groups::run_crowd);
}

}  // namespace
}  // namespace pollux::sim::randomized
