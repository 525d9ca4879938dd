#include <cstdlib>
#include <sstream>

#include <catch2/catch.hpp>

#include "tests/sim/random/trial.hpp"

namespace pollux::sim::randomized {
namespace {

struct Seeds {
  std::uint64_t first = 1;
  std::uint64_t last = 500;
};

/// `POLLUX_SEEDS=1000-1999` chooses others. `POLLUX_SEEDS=7` runs one and prints all that happens.
Seeds chosen_seeds() {
  Seeds seeds;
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

TEST_CASE("random traffic and faults break no promise", "[random]") {
  const Seeds seeds = chosen_seeds();
  for (std::uint64_t seed = seeds.first; seed <= seeds.last; ++seed) {
    INFO("to see it happen: POLLUX_SEEDS=" << seed << " tests/run sim -- '[random]'");
    const std::vector<std::string> faults = Trial{Seed{seed}, seeds.first == seeds.last}.run();
    if (faults.empty()) {
      SUCCEED();
    } else {
      FAIL_CHECK("seed " << seed << " at " << faults.front());
    }
  }
}

}  // namespace
}  // namespace pollux::sim::randomized
