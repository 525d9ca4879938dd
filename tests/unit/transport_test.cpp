#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <sstream>
#include <vector>

// Debian's RapidCheck uses `std::aligned_storage`, which C++23 deprecates.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>
#pragma GCC diagnostic pop
#include <catch2/catch.hpp>

#include "tests/support/packets.hpp"
#include "transport/duplicate_filter.hpp"
#include "transport/reassembler.hpp"
#include "transport/reorder_buffer.hpp"
#include "transport/secrets.hpp"
#include "transport/send_queue.hpp"

namespace pollux::transport {
namespace {

using namespace std::chrono_literals;

/// `rc::check` would take its seed from the machine.
template <class Property>
void check_property(Property property) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  rc::detail::TestListenerAdapter silent;
  const auto result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters, silent);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  INFO(report.str());
  CHECK(result.template is<rc::detail::SuccessResult>());
}

std::uint32_t draw(std::uint32_t least, std::uint32_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

std::vector<std::uint32_t> shuffled(std::size_t count) {
  std::vector<std::uint32_t> numbers(count);
  std::ranges::iota(numbers, 0U);
  std::ranges::shuffle(numbers, std::minstd_rand{draw(1, 1'000'000)});
  return numbers;
}

TEST_CASE("sequence numbers keep their order across the wrap", "[sequence]") {
  for (const std::uint32_t start : {0U, 0x7fffffffU, 0x80000000U, -100U, -1U}) {
    for (const std::uint32_t step : {1U, 100U, kMaxWindow, 0x7fffffffU}) {
      const Seq earlier{start};
      const Seq later = earlier + step;
      CHECK((earlier < later && later > earlier && later - earlier == step));
    }
  }
}

TEST_CASE("a coarse number is at most a sixteenth too small", "[wire]") {
  std::uint32_t value = 0;
  const auto is_close = [&](std::uint32_t read) {
    return read <= value && value - read <= value / 16;
  };
  while (is_close(Coarse{value}.value())) ++value;
  CHECK(value > 500'000);
  CHECK(Coarse{UINT64_MAX}.value() == Coarse{value}.value());
}

TEST_CASE("packed messages are counted only if their lengths add up", "[wire]") {
  check_property([] {
    std::vector<std::byte> packed;
    std::map<std::size_t, std::uint32_t> count_at;
    for (std::uint32_t count = 1, last = draw(1, 10); count <= last; ++count) {
      const auto length = static_cast<PackedLength>(draw(0, 40));
      packed.resize(packed.size() + sizeof length + length, std::byte{0xff});
      store(packed.data() + packed.size() - length - sizeof length, length);
      count_at[packed.size()] = count;
    }
    for (std::size_t cut = 0; cut <= packed.size(); ++cut) {
      RC_ASSERT(count_packed(Bytes{packed}.first(cut)) == count_at[cut]);
    }
  });
}

TEST_CASE("the duplicate filter agrees with a set, and frees its bitmap", "[duplicate filter]") {
  check_property([] {
    Slab<DuplicateFilter::Bitmap> store{1};
    const Seq first{-(8 * draw(0, 20))};
    DuplicateFilter filter{store, first};
    std::set<std::uint32_t> arrived;
    std::uint32_t missing = 0;
    for (const std::uint32_t number : shuffled(draw(1, 100))) {
      RC_ASSERT(!filter.has(first + number));
      filter.add(first + number);
      arrived.insert(number);
      while (arrived.contains(missing)) ++missing;
      RC_ASSERT(filter.missing() - first == missing);
      RC_ASSERT(filter.end() - first == *arrived.rbegin() + 1);
      std::array<std::byte, 16> bitmap{};
      filter.report(first, bitmap);
      std::set<std::uint32_t> reported;
      for (std::uint32_t bit = 0; bit < bitmap.size() * 8; ++bit) {
        const bool set = std::to_integer<int>(bitmap[bit / 8] >> bit % 8) % 2 == 1;
        if (set && filter.has(first + bit)) reported.insert(bit);
      }
      RC_ASSERT(reported == arrived);
    }
    RC_ASSERT(store.in_use() == 0U);
  });
}

TEST_CASE("the duplicate filter forgets nothing while its bitmap laps", "[duplicate filter]") {
  Slab<DuplicateFilter::Bitmap> store{1};
  DuplicateFilter filter{store, kFirstSeq};
  std::uint32_t wrong = 0;
  // Odd frames run nearly a window ahead of even ones, so there is always a hole.
  for (std::uint32_t even = 0; even < 6 * kMaxWindow; even += 2) {
    for (const std::uint32_t number : {even + 1, even + kMaxWindow - 1, even}) {
      const bool expected = number == even + 1 && number >= kMaxWindow - 1;
      if (filter.has(kFirstSeq + number) != expected) ++wrong;
      if (!expected) filter.add(kFirstSeq + number);
    }
  }
  CHECK(wrong == 0);
  CHECK(filter.missing() - kFirstSeq == 6 * kMaxWindow);
}

TEST_CASE("the reorder buffer gives frames back by number", "[reorder buffer]") {
  check_property([] {
    PortReserve port{.total = 1000, .packet_bytes = 2048};
    ReceiveBudget budget{std::size_t{1} << 20U, port};
    Slab<HeldFrame> store{1000};
    {
      ReorderBuffer buffer{store, budget};
      std::set<std::uint32_t> held;
      for (const std::uint32_t number : shuffled(draw(1, 200))) {
        pmd::Packet packet;
        RC_ASSERT(buffer.hold({Header::of(FrameType::packed, {}, kFirstSeq + number), {}}, packet));
        held.insert(number);
        RC_ASSERT(buffer.first() - kFirstSeq == *held.begin());
        for (; !held.empty() && held.size() % 16 == number % 16; held.erase(held.begin())) {
          RC_ASSERT(buffer.first() - kFirstSeq == *held.begin());
          buffer.pop();
        }
      }
      RC_ASSERT(port.free == port.total - held.size());
    }
    RC_ASSERT(port.free == port.total);
  });
}

TEST_CASE("a message that is cut into frames comes together in any order", "[segmenter]") {
  ParcelStore parcels{frame_payload_for(1500)};
  check_property([&] {
    const std::size_t room = draw(kMinFramePayload, frame_payload_for(1500));
    const std::size_t first_room = room - sizeof(MessageHead);
    const std::size_t later_frames = draw(0, 19);
    const std::size_t boundary =
        later_frames == 0 ? first_room : full_part(first_room) + later_frames * stride_of(room);
    const std::size_t near_boundary = boundary + draw(0, 2) - 1;
    test::Frame message = test::pattern(draw(0, 1) == 0 ? near_boundary : draw(1, 30'000));
    const LargeContent content{message, message.size(), message.size()};
    Parcel& parcel = parcels.create({.large = &content});
    SendQueue queue;
    queue.waiting().push_back(parcel);
    const Seq first{-draw(0, 20)};
    std::vector<Segment> segments;
    for (Seq seq = first; !queue.waiting().empty(); ++seq)
      segments.push_back(queue.next(seq, room));
    RC_ASSERT(parcel.end - first == segments.size());
    for (const Segment& segment : segments) RC_ASSERT(segment.offset % kPartAlignment == 0U);

    const auto body_of = [&](const Segment& segment) {
      test::Frame body(room);
      body.resize(static_cast<std::size_t>(segment.copy_payload(segment.write_head(body.data())) -
                                           body.data()));
      return body;
    };
    test::Frame placed(message.size());
    Landing landing{.memory = placed.data(), .size = placed.size(), .missing = placed.size()};
    Reassembler reassembler{room};
    pmd::Packet packet;
    const Offer offer{
        placed.size(),
        reassembler.frames_for(sizeof(MessageHead), segments[0].length, placed.size()), first};
    RC_ASSERT(offer.frames == segments.size());
    reassembler.begin(landing, offer, Bytes{body_of(segments[0])}.subspan(sizeof(MessageHead)),
                      packet);
    RC_ASSERT(!reassembler.covers(parcel.end));
    for (const std::uint32_t number : shuffled(segments.size() - 1)) {
      const Seq seq = first + number + 1;
      const test::Frame body = body_of(segments[number + 1]);
      RC_ASSERT(reassembler.covers(seq) && landing.missing != 0);
      RC_ASSERT(!reassembler.place(seq, Bytes{body}.subspan(1), packet));
      RC_ASSERT(reassembler.place(seq, body, packet));
    }
    RC_ASSERT(landing.missing == 0 && std::ranges::equal(placed, message));
    parcels.destroy(take_front(queue.cut()));
  });
}

TEST_CASE("one endpoint's frames leave room in the port for another's", "[budget]") {
  PortReserve port{.total = 100, .packet_bytes = 2048};
  ReceiveBudget greedy{std::size_t{1} << 30U, port};
  ReceiveBudget other{std::size_t{1} << 30U, port};
  while (greedy.can_hold()) greedy.hold();
  REQUIRE(greedy.can_lend());
  while (greedy.can_lend()) greedy.lend();
  CHECK(greedy.credit() == 0);
  CHECK(other.can_lend());
  CHECK(other.credit() > 0);
}

TEST_CASE("credit ends before the budget does, and comes back", "[budget]") {
  PortReserve port{.total = 1000, .packet_bytes = 2048};
  ReceiveBudget budget{64 * port.packet_bytes, port};
  CHECK(budget.credit() == 64);
  while (budget.credit() != 0) budget.lend();
  CHECK(budget.can_lend());
  budget.unlend();
  CHECK(budget.credit() > 0);
}

TEST_CASE("a message over the budget comes in, but only one at a time", "[budget]") {
  using Room = ReceiveBudget::Room;
  PortReserve port{.total = 1000, .packet_bytes = 2048};
  ReceiveBudget budget{20'000, port};
  CHECK(budget.room_for(20'000) == Room::within);
  REQUIRE(budget.room_for(50'000) == Room::beyond);
  budget.begin_placing(Room::beyond, 50'000);
  CHECK(budget.room_for(50'000) == Room::none);
  budget.end_placing(Room::beyond, 50'000);
  budget.add_unread(50'000);
  CHECK(budget.room_for(1) == Room::none);
  budget.remove_unread(50'000);
  CHECK(budget.room_for(50'000) == Room::beyond);
}

TEST_CASE("a cookie holds only unchanged, for its own flow, and for a while", "[secrets]") {
  constexpr Instant kNow{1h};
  constexpr Token kToken{7};
  constexpr Ipv4 kHost{0xc0000201};
  constexpr net::Route kRoute{kHost, 1, 2};
  Secrets secrets{{1, 2}};
  Greeting cookie{.opener = Incarnation{3}};
  secrets.sign(cookie, kRoute, kToken, kNow);
  CHECK(secrets.verify(cookie, kRoute, kToken, kNow + kCookieLifetime - 1ns));
  CHECK(!secrets.verify(cookie, kRoute, kToken, kNow + kCookieLifetime));
  CHECK(!secrets.verify(cookie, kRoute, Token{8}, kNow));
  CHECK(!Secrets{{1, 3}}.verify(cookie, kRoute, kToken, kNow));
  for (const net::Route& route :
       {net::Route{Ipv4{0xc0000202}, 1, 2}, net::Route{kHost, 2, 2}, net::Route{kHost, 1, 1}}) {
    CHECK(!secrets.verify(cookie, route, kToken, kNow));
  }
  for (std::size_t at = offsetof(Greeting, issued); at < sizeof cookie; ++at) {
    Greeting changed = cookie;
    std::as_writable_bytes(std::span{&changed, 1})[at] ^= std::byte{1};
    CHECK(!secrets.verify(changed, kRoute, kToken, kNow));
  }
  Greeting next;
  secrets.sign(next, kRoute, kToken, kNow);
  CHECK((next.issued > cookie.issued));
}

}  // namespace
}  // namespace pollux::transport
