// pollux-perf judges the system tests, so it must be shown to see each fault.

#include <catch2/catch.hpp>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <vector>

#include "perf/pollux-perf/ledger.hpp"
#include "perf/timing/histogram.hpp"

namespace pollux::perf {
namespace {

using Counts = std::array<std::uint64_t, 5>;

Counts counts(const Tally& tally) {
  return {tally.delivered, tally.lost, tally.duplicated, tally.reordered, tally.corrupt};
}

std::vector<std::byte> message(std::size_t size, std::uint64_t number) {
  std::vector<std::byte> bytes(size);
  write_label(bytes, number);
  write_pattern(bytes, 0);
  return bytes;
}

Tally account(const Plan& plan, std::uint64_t sent, std::initializer_list<std::uint64_t> arrivals) {
  Ledger ledger{plan, 0};
  for (const std::uint64_t number : arrivals) ledger.record(message(plan.size, number));
  return ledger.settle(sent);
}

TEST_CASE("pollux-perf counts each fault, and holds it against the modes that forbid it",
          "[perf]") {
  const Plan plan{.size = GENERATE(4U, 33U), .verify = GENERATE(false, true)};
  CHECK(counts(account(plan, 3, {0, 1, 2})) == Counts{3, 0, 0, 0, 0});

  const Tally overtaken = account(plan, 5, {0, 4, 2, 1, 3});
  CHECK(counts(overtaken) == Counts{5, 0, 0, 3, 0});
  CHECK_FALSE(overtaken.keeps_promise_of(Mode::ordered));
  CHECK(overtaken.keeps_promise_of(Mode::unordered));

  const Tally repeated = account(plan, 2, {0, 1, 0, 1});
  CHECK(counts(repeated) == Counts{2, 0, 2, 0, 0});
  CHECK_FALSE(repeated.keeps_promise_of(Mode::unordered));
  CHECK(repeated.keeps_promise_of(Mode::at_least_once));

  const Tally lossy = account(plan, 5, {0, 2, 2});
  CHECK(counts(lossy) == Counts{2, 3, 1, 0, 0});
  CHECK_FALSE(lossy.keeps_promise_of(Mode::at_least_once));
  CHECK(lossy.keeps_promise_of(Mode::unreliable));
}

TEST_CASE("pollux-perf counts messages that are too short for a number", "[perf]") {
  CHECK(counts(account({.size = 0}, 3, {0, 1})) == Counts{2, 1, 0, 0, 0});
  CHECK(counts(account({.size = 0}, 1, {0, 0})) == Counts{1, 0, 1, 0, 0});
  CHECK(counts(account({.size = 1}, 3, {0, 1, 1})) == Counts{2, 1, 1, 1, 0});
}

TEST_CASE("pollux-perf --verify sees a change to any byte, or to the size", "[perf]") {
  const std::size_t size = GENERATE(2U, 3U, 5U, 12U, 45U);
  Ledger ledger{{.size = size, .verify = true}, 0};
  for (std::size_t i = 0; i < size; ++i) {
    std::vector<std::byte> damaged = message(size, 0);
    damaged[i] ^= std::byte{1};
    ledger.record(damaged);
  }
  ledger.record(message(size + 1, 0));

  const Tally tally = ledger.settle(1);
  CHECK(counts(tally) == Counts{0, 1, 0, 0, size + 1});
  CHECK_FALSE(tally.keeps_promise_of(Mode::unreliable));
}

TEST_CASE("pollux-perf --verify sees a change to any byte of a scattered message", "[perf]") {
  constexpr std::size_t kSize = 45;
  const std::size_t piece_size = GENERATE(4U, 5U, 11U, 16U);
  Ledger ledger{{.size = kSize, .verify = true}, 0};
  for (std::size_t damaged = 0; damaged <= kSize; ++damaged) {
    std::vector<std::byte> bytes = message(kSize, 0);
    if (damaged < kSize) bytes[damaged] ^= std::byte{1};
    CHECK(is_message(bytes, 0, 0) == (damaged == kSize));
    for (std::size_t at = 0; at < kSize; at += piece_size) {
      ledger.record_piece(Bytes{bytes}.subspan(at, std::min(piece_size, kSize - at)), kSize);
    }
  }
  CHECK(counts(ledger.settle(1)) == Counts{1, 0, 0, 0, kSize});
}

TEST_CASE("pollux-perf leaves the warm-up's stragglers out, and follows a label's wrap", "[perf]") {
  constexpr std::uint64_t kWrap = std::uint64_t{1} << 32U;
  Ledger ledger{{.size = 8}, 0};
  ledger.settle(kWrap - 1);
  for (const std::uint64_t number : {kWrap - 2, kWrap, kWrap - 1, kWrap + 1}) {
    ledger.record(message(8, number));
  }
  CHECK(counts(ledger.settle(kWrap + 2)) == Counts{3, 0, 0, 1, 0});
}

TEST_CASE("pollux-perf's percentiles are within 0.2%", "[perf]") {
  Histogram histogram;
  CHECK_FALSE(histogram.percentiles(Seconds{1e-6}));
  for (Ticks sample = 1; sample <= 100'000; ++sample) histogram.add(sample);

  const Percentiles found = histogram.percentiles(Seconds{1e-6}).value();
  CHECK(found.p50 == Approx(50'000).epsilon(0.002));
  CHECK(found.p99 == Approx(99'000).epsilon(0.002));
  CHECK(found.p999 == Approx(99'900).epsilon(0.002));
}

TEST_CASE("the accounts of a group's members merge to the worst one's losses and all faults") {
  Tally tally{.delivered = 9, .lost = 1, .duplicated = 2};
  tally.merge({.delivered = 7, .lost = 3, .corrupt = 1});
  tally.merge({.delivered = 10, .duplicated = 1, .reordered = 4});

  CHECK(counts(tally) == Counts{7, 3, 3, 4, 1});
}

}  // namespace
}  // namespace pollux::perf
