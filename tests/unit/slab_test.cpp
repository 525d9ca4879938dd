#include "base/slab.hpp"

#include <sys/mman.h>

#include <catch2/catch.hpp>

#include <algorithm>
#include <vector>

namespace pollux {
namespace {

TEST_CASE("a slab gives its memory back once it is empty, and then fills again") {
  constexpr std::size_t kSlots = 1000;
  RawSlab slab{kPage, kSlots};
  std::vector<std::byte*> slots(kSlots);
  const auto fill = [&] {
    for (std::byte*& slot : slots) *(slot = slab.take()) = std::byte{1};
  };
  const auto resident = [&] {
    std::vector<unsigned char> pages(kSlots);
    REQUIRE(mincore(slots.front(), kSlots * kPage, pages.data()) == 0);
    return std::ranges::count(pages, 1);
  };
  fill();
  for (std::byte* slot : std::span{slots}.first(kSlots - 1)) slab.give(slot);

  slab.trim();
  CHECK(*slots.back() == std::byte{1});

  slab.give(slots.back());
  slab.trim();
  CHECK(resident() <= 64);

  fill();
  CHECK(slab.full());
  CHECK(std::ranges::adjacent_find(slots, std::greater_equal{}) == slots.end());
}

}  // namespace
}  // namespace pollux
