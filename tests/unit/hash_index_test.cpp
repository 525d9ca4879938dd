#include "base/hash_index.hpp"

#include <catch2/catch.hpp>

#include <random>
#include <vector>

namespace pollux {
namespace {

struct Indexed {
  std::uint64_t key = 0;
  Indexed* next_in_bucket = nullptr;
  bool present = false;
};

TEST_CASE("an index finds just what it holds, as it grows and past its last bucket") {
  // Keys differ in a host, a port or a local port.
  const unsigned shift = GENERATE(0U, 32U, 48U);
  HashIndex<Indexed> index{12};
  std::vector<Indexed> items(10'000);
  for (std::uint64_t number = 0; Indexed& item : items) item.key = number++ << shift;
  std::mt19937 random{1};

  for (int step = 0; step < 30'000; ++step) {
    Indexed& item = items[random() % items.size()];
    REQUIRE(index.find(item.key) == (item.present ? &item : nullptr));
    item.present ? index.erase(item) : index.insert(item);
    item.present = !item.present;
  }

  std::size_t longest = 0;
  for (const Indexed& item : items) {
    REQUIRE(index.find(item.key) == (item.present ? &item : nullptr));
    std::size_t chain = 0;
    for (const Indexed* at = index.guess(item.key); at != nullptr; at = at->next_in_bucket) ++chain;
    longest = std::max(longest, chain);
  }
  CHECK(longest <= 12);
}

}  // namespace
}  // namespace pollux
