#include "pmd-glue/packet.hpp"

#include <array>
#include <bit>
#include <thread>
#include <vector>

#include <catch2/catch.hpp>

#include <pollux/error.hpp>

#include "pmd-glue/pool.hpp"
#include "pmd-glue/tsc_clock.hpp"
#include "tests/support/packets.hpp"

namespace pollux::pmd {
namespace {

using test::bytes_of;
using test::Frame;
using test::pattern;

TEST_CASE("the ones' complement sum is that of RFC 1071's example", "[packet]") {
  const std::array<std::uint8_t, 8> example{0x00, 0x01, 0xf2, 0x03, 0xf4, 0xf5, 0xf6, 0xf7};
  const std::span<const std::byte> bytes = std::as_bytes(std::span{example});
  using InMemory = std::array<std::uint8_t, 2>;

  CHECK(std::bit_cast<InMemory>(ones_complement_sum(bytes)) == InMemory{0xdd, 0xf2});
  CHECK(std::bit_cast<InMemory>(ones_complement_sum(bytes.first(3))) == InMemory{0xf2, 0x01});
  CHECK(ones_complement_sum({}) == 0);
}

TEST_CASE("a chain sums and copies as its bytes in one piece would", "[packet]") {
  Pool pool = test::make_pool();
  const Frame frame = pattern(301);
  const std::size_t cut = GENERATE(1U, 42U, 43U, 300U);
  const Packet chain = test::make_chain(pool, frame, cut);

  for (std::size_t offset = 0; offset <= frame.size(); ++offset) {
    CAPTURE(cut, offset);
    REQUIRE(chain.sum_from(offset) == ones_complement_sum(std::span{frame}.subspan(offset)));
  }
  CHECK(bytes_of(pool.copy(chain)) == frame);
}

TEST_CASE("a pool runs dry, and fills again as packets are dropped", "[packet]") {
  Pool pool = test::make_pool();
  std::vector<Packet> taken;
  while (Packet packet = pool.allocate()) taken.push_back(std::move(packet));

  CHECK(taken.size() == pool.capacity());
  CHECK_FALSE(pool.copy(taken.front()));
  taken.clear();
  CHECK(pool.in_use() == 0);
}

TEST_CASE("a pool that does not fit says how to make room", "[packet]") {
  test::start_eal();
  CHECK_THROWS_WITH(Pool{{.packets = 1U << 20U}}, Catch::Contains("raise the EAL's -m"));
}

TEST_CASE("the cycle counter keeps the system's time", "[clock]") {
  using System = std::chrono::steady_clock;
  test::start_eal();
  const TscClock clock;

  const System::time_point outer_start = System::now();
  const Instant start = clock.now();
  std::this_thread::sleep_for(std::chrono::milliseconds{20});
  const Duration measured = clock.now() - start;
  const Duration outer = System::now() - outer_start;

  // The EAL only estimates the counter's rate.
  CHECK(measured > std::chrono::milliseconds{19});
  CHECK(measured < outer + outer / 20);
}

}  // namespace
}  // namespace pollux::pmd
