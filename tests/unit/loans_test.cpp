#include "pmd-glue/loans.hpp"

#include <vector>

#include <catch2/catch.hpp>

#include "tests/support/packets.hpp"

namespace pollux::pmd {
namespace {

constexpr std::size_t kStride = 96;

struct Lender {
  Lender() {
    if (by_pointer) loans.lend_by_pointer(SOCKET_ID_ANY);
  }

  /// Frames of an empty head and a part of `memory`, or none.
  std::vector<Packet> lend(std::size_t count) {
    std::vector<Packet> frames;
    const bool lent = loans.lend_run(pool, std::span{memory}.first(count * kStride), kStride,
                                     [&](Packet head, Packet part, std::size_t /*index*/) {
                                       head.join(0, std::move(part));
                                       frames.push_back(std::move(head));
                                     });
    REQUIRE(frames.size() == (lent ? count : 0));
    return frames;
  }

  bool by_pointer = GENERATE(false, true);
  Pool pool = test::make_pool();
  Loans loans{[] {}};
  test::Frame memory = test::pattern(kBurst * kStride);
};

TEST_CASE_METHOD(Lender, "a run shows the memory, however many are out", "[loans]") {
  std::vector<std::vector<Packet>> runs;
  while (runs.size() < 4) runs.push_back(lend(kBurst));

  for (const std::vector<Packet>& run : runs) {
    test::Frame seen(memory.size());
    for (std::size_t i = 0; i < run.size(); ++i) run[i].copy_to(&seen[i * kStride]);
    CHECK(seen == memory);
  }
  CHECK(pool.in_use() == (by_pointer ? 7 : 8) * kBurst);
}

TEST_CASE_METHOD(Lender, "a ticket waits for its last part, and not for steady traffic",
                 "[loans]") {
  for (int round = 0; round < 3; ++round) {
    std::vector<Packet> before = lend(4);
    const Loans::Ticket ticket = loans.ticket();
    CHECK_FALSE(loans.are_back(ticket));

    const std::vector<Packet> after = lend(4);
    before.resize(1);
    CHECK_FALSE(loans.are_back(ticket));
    before.clear();
    CHECK(loans.are_back(ticket));
    CHECK_FALSE(loans.are_back(loans.ticket()));
  }
}

TEST_CASE_METHOD(Lender, "a pool that cannot fill a run gives none of it", "[loans]") {
  std::vector<Packet> held(pool.capacity());
  for (Packet& packet : held) packet = pool.allocate();
  held.resize(held.size() - 3);

  CHECK(lend(4).empty());

  CHECK(loans.are_back(loans.ticket()));
  CHECK(lend(1).size() == 1);
}

}  // namespace
}  // namespace pollux::pmd
