#include <catch2/catch.hpp>

#include <algorithm>
#include <vector>

#include "multicast/tree.hpp"

namespace pollux::multicast {
namespace {

TEST_CASE("every tree reaches each engine once, within its depth, from its parent", "[tree]") {
  const std::size_t engines = GENERATE(1U, 2U, 3U, 7U, 8U, 64U, 1000U);
  const Tree tree{engines, GENERATE(0U, 1U, 5U, 999U) % engines, GENERATE(1U, 2U, 3U, 16U)};
  std::vector<std::size_t> hops(engines);
  std::vector<std::size_t> reached{tree.root};
  std::size_t strays = 0;

  for (std::size_t i = 0; i < reached.size() && i < engines; ++i) {
    const std::size_t parent = reached[i];
    tree.for_each_child(parent, [&](std::size_t child) {
      if (tree.parent_of(child) != parent) ++strays;
      hops.at(child) = hops[parent] + 1;
      reached.push_back(child);
    });
  }

  CHECK(strays == 0);
  CHECK(!tree.parent_of(tree.root));
  CHECK(std::ranges::max(hops) == tree.depth());
  std::ranges::sort(reached);
  CHECK(reached.size() == engines);
  CHECK(std::ranges::adjacent_find(reached) == reached.end());
}

}  // namespace
}  // namespace pollux::multicast
