#include "net/crew.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <thread>
#include <vector>

#include <catch2/catch.hpp>

#include "base/bytes.hpp"
#include "base/numa.hpp"
#include "tests/support/packets.hpp"
#include "tests/support/skip.hpp"

namespace pollux::net {
namespace {

TEST_CASE("a packet ring takes what fits, and frees what nobody has read", "[crew]") {
  pmd::Pool pool = test::make_pool();
  {
    pmd::PacketRing ring{4};
    std::array<pmd::Packet, 6> packets;
    for (pmd::Packet& packet : packets) packet = pool.allocate();
    const std::byte* const first = packets[0].data();

    CHECK(ring.push(packets) == 4);
    CHECK(ring.push(std::span{packets}.last(2)) == 0);
    REQUIRE(ring.pop(std::span{packets}.first(1)) == 1);
    CHECK(packets[0].data() == first);
    CHECK(ring.push(std::span{packets}.last(2)) == 1);
  }
  CHECK(pool.in_use() == 0);
}

TEST_CASE("a packet ring keeps each writer's order", "[crew][threads]") {
  constexpr std::size_t kWriters = 3;
  constexpr std::size_t kEach = 600;
  struct Label {
    std::size_t writer;
    std::size_t number;
  };
  pmd::Pool pool = test::make_pool();
  std::array<std::array<pmd::Packet, kEach>, kWriters> packets;
  for (auto& own : packets) {
    for (pmd::Packet& packet : own) packet = pool.allocate();
  }
  pmd::PacketRing ring{8};
  const auto write = [&](std::size_t writer) {
    for (std::size_t i = 0; i < kEach; ++i) store(packets[writer][i].data(), Label{writer, i});
    for (std::span<pmd::Packet> rest = packets[writer]; !rest.empty(); std::this_thread::yield())
      rest = rest.subspan(ring.push(rest.first(std::min(rest.size(), writer + 1))));
  };
  std::vector<std::jthread> writers;
  while (writers.size() < kWriters) writers.emplace_back(write, writers.size());

  std::array<std::size_t, kWriters> next{};
  std::size_t out_of_order = 0;
  for (std::size_t read = 0; read < kWriters * kEach; std::this_thread::yield()) {
    std::array<pmd::Packet, 5> burst;
    for (const pmd::Packet& packet : std::span{burst}.first(ring.pop(burst))) {
      const auto label = load<Label>(packet.data());
      if (label.number != next.at(label.writer)++) ++out_of_order;
      ++read;
    }
  }
  CHECK(out_of_order == 0);
}

TEST_CASE("a crew's engines and rings together hold no more packets than it has", "[crew]") {
  const std::size_t engines = GENERATE(2U, 5U, 64U);
  const Crew::Shape shape{engines, GENERATE(1U, 2U), GENERATE(1000U, 30'000U) * engines};
  Crew crew{shape, {}};

  std::size_t held = 0;
  for (std::size_t engine = 0; engine < engines; ++engine) {
    held += crew.packets_each() + crew.arrivals(engine).capacity();
    if (engine < shape.queues && shape.queues < engines) held += crew.departures(engine).capacity();
  }
  CHECK(held <= shape.packets);
  CHECK(crew.packets_each() >= shape.packets / engines / 2);
}

/// Negative if the kernel does not tell.
int memory_policy() {
  int policy = -1;
  syscall(SYS_get_mempolicy, &policy, nullptr, 0UL, nullptr, 0UL);
  return policy;
}

TEST_CASE("a preference for a NUMA node lasts as long as its object, and yields to an earlier one",
          "[crew]") {
  if (memory_policy() != MPOL_DEFAULT) SKIP("this thread's memory policy is fixed or hidden");
  {
    const NodePreference none{NumaNode::any};
    CHECK(memory_policy() == MPOL_DEFAULT);
    const NodePreference outer{this_thread_node()};
    {
      const NodePreference inner{this_thread_node()};
    }
    CHECK(memory_policy() == MPOL_PREFERRED);
  }
  CHECK(memory_policy() == MPOL_DEFAULT);
}

}  // namespace
}  // namespace pollux::net
