#include "net/faulty_link.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <numeric>
#include <vector>

#include <catch2/catch.hpp>

#include "tests/support/packets.hpp"

namespace pollux::net {
namespace {

using pmd::Packet;
using test::Frame;
using Numbers = std::vector<std::uint32_t>;

/// Records what it is given, as far as it has room.
struct Wire final : pmd::Link {
  [[nodiscard]] pmd::LinkTraits traits() const noexcept override { return {.trusted = true}; }
  std::size_t receive(std::span<Packet> /*packets*/) noexcept override { return 0; }
  std::size_t transmit(std::span<Packet> packets) noexcept override {
    largest_burst = std::max(largest_burst, packets.size());
    const std::size_t count = std::min(packets.size(), room - frames.size());
    for (Packet& packet : packets.first(count)) {
      frames.push_back(test::bytes_of(std::exchange(packet, {})));
    }
    return count;
  }

  std::size_t room = std::numeric_limits<std::size_t>::max();
  std::size_t largest_burst = 0;
  std::vector<Frame> frames;
};

struct Bench {
  explicit Bench(const Faults& faults, std::uint64_t seed = 1) : link{wire, pool, faults, seed} {}

  /// Offers one burst of numbered frames, and returns how many were taken.
  std::size_t offer(std::size_t count) {
    std::vector<Packet> burst;
    for (std::size_t i = 0; i < count; ++i) {
      const auto number = static_cast<std::uint32_t>(taken + i);
      burst.push_back(test::make_packet(pool, std::as_bytes(std::span{&number, 1})));
    }
    const std::size_t more = link.transmit(burst);
    taken += more;
    return more;
  }

  Numbers arrivals() {
    for (unsigned call = 0; call < FaultyLink::kMaxCallsHeld; ++call) (void)link.receive({});
    Numbers numbers(wire.frames.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      std::memcpy(&numbers[i], wire.frames[i].data(), sizeof numbers[i]);
    }
    return numbers;
  }

  Numbers send(std::size_t count) {
    while (taken < count) offer(std::min(count - taken, pmd::kBurst));
    return arrivals();
  }

  pmd::Pool pool = test::make_pool();
  Wire wire;
  FaultyLink link;
  std::size_t taken = 0;
};

Numbers first(std::size_t count) {
  Numbers numbers(count);
  std::ranges::iota(numbers, 0);
  return numbers;
}

TEST_CASE("frames are dropped and repeated at the rates given", "[faults]") {
  CHECK(Bench{{}}.send(1000) == first(1000));
  CHECK(Bench{{.drop = 1}}.send(1000).empty());
  CHECK(Bench{{.drop = 0.25}}.send(10000).size() == Approx(7500).margin(200));
  CHECK(Bench{{.duplicate = 0.25}}.send(10000).size() == Approx(12500).margin(200));
}

TEST_CASE("reordering loses nothing and delays a frame only a little", "[faults]") {
  Numbers arrivals = Bench{{.reorder = 0.2}}.send(5000);

  CHECK_FALSE(std::ranges::is_sorted(arrivals));
  for (std::size_t place = 0; place < arrivals.size(); ++place) {
    REQUIRE(place <= arrivals[place] + FaultyLink::kMaxOvertakers * FaultyLink::kMaxHeld);
  }
  std::ranges::sort(arrivals);
  CHECK(arrivals == first(5000));
}

TEST_CASE("a held frame leaves even if none follows it", "[faults]") {
  Bench bench{{.reorder = 1}};
  bench.offer(1);

  CHECK(bench.wire.frames.empty());
  CHECK(bench.arrivals() == first(1));
}

TEST_CASE("corruption flips one bit of a copy, and ends trust in the link", "[faults]") {
  Bench bench{{.corrupt = 1}};
  const Frame frame = test::pattern(8);
  const Packet original = test::make_packet(bench.pool, frame);
  std::uint64_t flipped_ever = 0;

  for (int i = 0; i < 1000; ++i) {
    Packet shared = test::share(original);
    REQUIRE(bench.link.transmit({&shared, 1}) == 1);
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), frame.data(), frame.size());
    std::memcpy(&words[1], bench.wire.frames.back().data(), frame.size());
    REQUIRE(std::popcount(words[0] ^ words[1]) == 1);
    flipped_ever |= words[0] ^ words[1];
  }

  CHECK(std::popcount(flipped_ever) == 64);
  CHECK(test::bytes_of(original) == frame);
  CHECK_FALSE(bench.link.traits().trusted);
  CHECK(Bench{{.drop = 0.5}}.link.traits().trusted);
}

TEST_CASE("a full inner link pushes back, and nothing is lost for it", "[faults]") {
  Bench bench{{.duplicate = 1, .reorder = 0.5}};
  bench.wire.room = 5;

  CHECK(bench.offer(pmd::kBurst) == pmd::kBurst);
  CHECK(bench.offer(pmd::kBurst) == 0);
  CHECK(bench.pool.in_use() <= FaultyLink::kMaxPackets);

  bench.wire.room = std::numeric_limits<std::size_t>::max();
  CHECK(bench.send(1000).size() == 2000);
  CHECK(bench.wire.largest_burst == pmd::kBurst);
  CHECK(bench.pool.in_use() == 0);
}

TEST_CASE("the seed decides which frames are harmed", "[faults]") {
  const Faults faults{0.1, 0.1, 0.1, 0.1};
  CHECK(Bench{faults, 7}.send(500) == Bench{faults, 7}.send(500));
  CHECK(Bench{faults, 7}.send(500) != Bench{faults, 8}.send(500));
}

}  // namespace
}  // namespace pollux::net
