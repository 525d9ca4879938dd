#include <catch2/catch.hpp>

#include <algorithm>
#include <random>
#include <vector>

#include "engine/recorder.hpp"
#include "tests/support/packets.hpp"

namespace pollux::engine {
namespace {

using channel::CaptureMemory;

/// A recorder, with both the link below it and the reader of its ring.
class RecordedLink : pmd::Link, Clock {
 public:
  explicit RecordedLink(std::size_t snap_length) : writer_{memory(), snap_length} {}

  [[nodiscard]] CaptureMemory& memory() const noexcept { return *mapping_.as<CaptureMemory>(); }

  /// Offers the link `frames`, each in two mbufs.
  std::size_t offer(const std::vector<test::Frame>& frames) {
    std::vector<pmd::Packet> packets(frames.size());
    std::ranges::transform(frames, packets.begin(), [&](const test::Frame& frame) {
      return test::make_chain(pool, frame, 20);
    });
    return recorder_.transmit(packets);
  }

  void deliver(pmd::Packet packet) {
    arriving_ = std::move(packet);
    pmd::Packet received;
    REQUIRE(recorder_.receive({&received, 1}) == 1);
  }

  [[nodiscard]] std::vector<test::Frame> read_all() {
    std::vector<test::Frame> frames;
    while (const auto frame = reader.peek()) {
      const Bytes bytes = reader.bytes_of(*frame);
      frames.emplace_back(bytes.begin(), bytes.end());
      reader.release(*frame);
    }
    return frames;
  }

  pmd::Pool pool = test::make_pool();
  /// The most frames that the link takes at once.
  std::size_t room = pmd::kBurst;

 private:
  [[nodiscard]] Instant now() const noexcept override { return {}; }
  [[nodiscard]] pmd::LinkTraits traits() const noexcept override { return {}; }
  std::size_t receive(std::span<pmd::Packet> packets) noexcept override {
    packets.front() = std::move(arriving_);
    return 1;
  }
  std::size_t transmit(std::span<pmd::Packet> packets) noexcept override {
    const std::size_t taken = std::min(room, packets.size());
    pmd::drop_all(packets.first(taken));
    return taken;
  }

  pmd::Packet arriving_;
  Mapping mapping_{sizeof(CaptureMemory)};
  channel::CaptureWriter writer_;
  Recorder recorder_{*this, *this, writer_};

 public:
  channel::CaptureReader reader{memory()};
};

TEST_CASE("a frame is recorded once, when the link takes it", "[capture]") {
  RecordedLink link{channel::kLargestCaptured};
  const std::vector frames{test::pattern(61), test::pattern(1514), test::pattern(64)};

  link.room = 0;
  CHECK(link.offer(frames) == 0);
  CHECK(link.read_all().empty());
  link.room = 2;
  CHECK(link.offer(frames) == 2);
  CHECK(link.offer({frames[2]}) == 1);

  CHECK(link.read_all() == frames);
  CHECK(link.reader.missed() == 0);
}

TEST_CASE("a recorded frame gets back the tag that its device took, and is then cut", "[capture]") {
  const std::size_t snap_length = GENERATE(as<std::size_t>{}, 14, 62, 64);
  RecordedLink link{snap_length};
  test::Frame frame = test::pattern(60);
  pmd::Packet packet = test::make_packet(link.pool, frame);
  packet.mbuf()->ol_flags |= RTE_MBUF_F_RX_VLAN_STRIPPED;
  packet.mbuf()->vlan_tci = 0x0105;

  link.deliver(std::move(packet));

  frame.insert(frame.begin() + 12, {std::byte{0x81}, std::byte{0}, std::byte{1}, std::byte{5}});
  frame.resize(snap_length);
  CHECK(link.read_all() == std::vector<test::Frame>{frame});
}

TEST_CASE("a full capture ring misses frames, and goes on across its end", "[capture]") {
  RecordedLink link{channel::kLargestCaptured};
  const std::vector burst(pmd::kBurst, test::pattern(1999));
  std::size_t sent = 0;
  while (link.reader.missed() == 0) sent += link.offer(burst);

  CHECK(link.read_all().size() == sent - link.reader.missed());
  link.offer(burst);
  CHECK(link.read_all() == burst);
}

TEST_CASE("nothing that a reader writes takes the recorder out of its ring", "[capture]") {
  RecordedLink link{channel::kLargestCaptured};
  const std::vector burst(pmd::kBurst, test::pattern(1999));
  const std::uint64_t span = channel::CapturedFrame{.kept = 1999}.span();
  CaptureMemory& memory = link.memory();
  std::mt19937_64 random{1};
  std::uint64_t sent = 0;

  while (memory.written < 2 * CaptureMemory::kCapacity) {
    memory.read = random() % 2 == 0 ? random() : memory.written.load();
    memory.written = memory.missed = random();
    sent += link.offer(burst);
    REQUIRE(memory.written == (sent - memory.missed) * span);
  }
  CHECK(memory.missed > 0);
}

}  // namespace
}  // namespace pollux::engine
