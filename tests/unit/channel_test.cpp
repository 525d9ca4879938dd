#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include <catch2/catch.hpp>

#include "base/bytes.hpp"
#include "channel/arena.hpp"
#include "channel/ring.hpp"
#include "channel/staggered.hpp"

namespace pollux::channel {
namespace {

template <Laps kLaps = Laps::whole>
struct Ring {
  /// Every byte of the record is its kind.
  bool write(std::uint8_t kind, std::size_t size) {
    std::byte* const body = writer.claim(size);
    if (body == nullptr) return false;
    std::fill_n(body, size, std::byte{kind});
    writer.publish(kind, size);
    return true;
  }

  /// Whether the next record is that one.
  bool read(std::uint8_t kind, std::size_t size) {
    const auto record = reader.peek();
    if (!record) return false;
    const bool same =
        record.kind == kind && as_text(record.body) == std::string(size, static_cast<char>(kind));
    reader.advance(record);
    reader.release();
    return same;
  }

  std::unique_ptr<RingMemory> memory = std::make_unique<RingMemory>();
  RingWriter<std::uint8_t, kLaps> writer{*memory};
  RingReader<std::uint8_t, kLaps> reader{*memory};
};

constexpr std::size_t kLines = RingMemory::kCapacity / kCacheLine;

TEST_CASE("a record is whole with any remainder at the ring's end", "[ring]") {
  const auto size = GENERATE(as<std::size_t>{}, 0, 56, 57, 1500, RingMemory::kMaxBody);
  Ring ring;
  for (std::size_t left = 1; left <= RingMemory::span_of(size) / kCacheLine + 1; ++left) {
    bool sound = true;
    while (ring.writer.head() % RingMemory::kCapacity != (kLines - left) * kCacheLine) {
      sound &= ring.write(1, 1) && ring.read(1, 1);
    }
    REQUIRE((sound && ring.write(2, size) && ring.write(3, 100)));
    REQUIRE((ring.read(2, size) && ring.read(3, 100) && !ring.reader.peek()));
  }
}

TEST_CASE("a full ring refuses a record until one is released", "[ring]") {
  Ring ring;
  for (int lap = 0; lap < 3; ++lap) {
    std::size_t written = 0;
    while (ring.write(static_cast<std::uint8_t>(written), 8)) ++written;
    REQUIRE(written == kLines);
    std::size_t read = 0;
    while (ring.read(static_cast<std::uint8_t>(read), 8)) ++read;
    REQUIRE(read == kLines);
  }
}

TEST_CASE("an old body that looks like a header is not read as one", "[ring]") {
  Ring ring;
  const RingPosition next_lap = ring.writer.head() + RingMemory::kCapacity + kCacheLine;
  std::byte* const body = ring.writer.claim(100);
  store(body + kCacheLine - RingMemory::kHeader, std::uint64_t{RingMemory::stamp_of(next_lap)});
  ring.writer.publish(0, 100);
  ring.reader.advance(ring.reader.peek());
  while (ring.writer.head() != next_lap) REQUIRE((ring.write(1, 1) && ring.read(1, 1)));
  CHECK(!ring.reader.peek());
}

TEST_CASE("a rewinding ring that is read promptly stays within a page", "[ring]") {
  Ring<Laps::rewinding> ring;
  RingPosition farthest = 0;
  bool sound = true;
  // Enough laps for the positions, and so the stamps, to wrap.
  for (std::size_t number = 0; number < 700'000; ++number) {
    const auto kind = static_cast<std::uint8_t>(number);
    sound &= ring.write(kind, 8) && ring.read(kind, 8) && !ring.reader.peek();
    farthest = std::max<RingPosition>(farthest, ring.writer.head() % RingMemory::kCapacity);
  }
  CHECK(sound);
  CHECK(farthest < kPage);
}

TEST_CASE("a rewinding ring holds nearly as much, wherever its reader stops", "[ring]") {
  const auto size = GENERATE(as<std::size_t>{}, 8, 100, 1500, RingMemory::kMaxBody);
  const std::size_t span = RingMemory::span_of(size);
  Ring<Laps::rewinding> ring;
  for (std::size_t read_promptly = 0; read_promptly < 40; ++read_promptly) {
    bool sound = true;
    // Up to the start of a lap, so that the next few decide where it rewinds.
    while (ring.writer.head() % RingMemory::kCapacity != 0)
      sound &= ring.write(1, 1) && ring.read(1, 1);
    for (std::size_t count = 0; count < read_promptly; ++count)
      sound &= ring.write(2, 1) && ring.read(2, 1);

    std::size_t written = 0;
    while (ring.write(static_cast<std::uint8_t>(written), size)) ++written;
    for (std::size_t read = 0; read < written; ++read)
      sound &= ring.read(static_cast<std::uint8_t>(read), size);

    REQUIRE((sound && !ring.reader.peek()));
    REQUIRE((written + 2) * span >= RingMemory::kCapacity);
  }
}

TEST_CASE("staggered objects start on many different lines of a page", "[ring]") {
  std::deque<Staggered<RingMemory>> objects;
  std::set<std::uintptr_t> lines;
  while (objects.size() < 128) {
    const Staggered<RingMemory>& object = objects.emplace_back(Descriptor{});
    object->slots.back() = std::byte{1};
    const auto address = reinterpret_cast<std::uintptr_t>(&*object);
    REQUIRE(address % alignof(RingMemory) == 0);
    lines.insert(address % kPage);
  }
  CHECK(lines.size() >= 8);
}

TEMPLATE_TEST_CASE("records pass between two threads whole and in order", "[ring][threads]", Ring<>,
                   Ring<Laps::rewinding>) {
  constexpr std::size_t kRecords = 20'000;
  const auto size_of = [](std::size_t number) { return number * 37 % 700; };
  TestType ring;
  const std::jthread writer{[&] {
    for (std::size_t number = 0; number < kRecords; ++number) {
      while (!ring.write(static_cast<std::uint8_t>(number), size_of(number))) {
        std::this_thread::yield();
      }
    }
  }};
  std::size_t intact = 0;
  for (std::size_t number = 0; number < kRecords; ++number) {
    while (!ring.reader.peek()) std::this_thread::yield();
    if (ring.read(static_cast<std::uint8_t>(number), size_of(number))) ++intact;
  }
  CHECK(intact == kRecords);
}

TEST_CASE("an arena refuses what it has no room for, and reuses what comes back", "[arena]") {
  const auto arena = std::make_shared<Arena>(std::size_t{1} << 20U);
  CHECK(arena->take(SIZE_MAX).memory.empty());
  const Block largest = arena->take(arena->largest_block());
  REQUIRE(largest.memory.size() == arena->largest_block());
  CHECK(arena->take(arena->largest_block()).memory.empty());
  CHECK(!arena->take(0, Arena::Zone::wired).memory.empty());
  static_cast<void>(arena->wrap(largest));
  CHECK(arena->take(arena->largest_block()).memory.data() == largest.memory.data());
}

TEST_CASE("a buffer outlives the last other owner of its arena", "[arena]") {
  auto arena = std::make_shared<Arena>(std::size_t{1} << 20U);
  const std::weak_ptr<Arena> watcher = arena;
  Buffer buffer = arena->wrap(arena->take(100));
  arena.reset();
  CHECK(!watcher.expired());
  buffer = {};
  CHECK(watcher.expired());
}

TEST_CASE("no two threads hold the same block of an arena", "[arena][threads]") {
  const auto arena = std::make_shared<Arena>(std::size_t{1} << 20U);
  std::atomic<int> spoilt = 0;
  const auto churn = [&](char mark) {
    std::array<Block, 5> held{};
    for (std::size_t step = 0; step < 20'000; ++step) {
      Block& block = held[step % held.size()];
      if (!block.memory.empty()) {
        if (as_text(block.bytes()) != std::string(block.size, mark)) ++spoilt;
        arena->give(block.memory);
      }
      block = arena->take(step * 37 % 300);
      if (block.memory.empty()) ++spoilt;
      std::ranges::fill(block.memory, static_cast<std::byte>(mark));
    }
  };
  {
    const std::jthread first{churn, 'a'};
    const std::jthread second{churn, 'b'};
    churn('c');
  }
  CHECK(spoilt == 0);
}

}  // namespace
}  // namespace pollux::channel
