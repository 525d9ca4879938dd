#include "tests/sim/bulk_story.hpp"
#include "transport/wire.hpp"

namespace pollux::sim {
namespace {

/// Silently drops IP packets of over `mtu` bytes.
class Narrows : Pinned {
 public:
  Narrows(World& world, std::size_t limit)
      : mtu{limit}, filter_{world.faults(), [this](const Frame& frame) {
                              const std::size_t size = frame.bytes.size() - Frame::kIpOffset;
                              if (size > mtu) return Verdict::drop;
                              largest_passed = std::max(largest_passed, size);
                              return Verdict::pass;
                            }} {}

  std::size_t mtu;
  std::size_t largest_passed = 0;

 private:
  Filter filter_;
};

std::uint64_t narrowings(const Actor& actor) {
  return actor.host.counters()[Counter::paths_narrowed];
}

TEST_CASE("a path that starts to drop large frames mid-stream loses no message", "[narrow]") {
  const Mode mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once);
  const auto [own, path] = GENERATE(
      table<std::size_t, std::size_t>({{9000, 1500}, {9000, 576}, {1500, 1400}, {1500, 700}}));
  const std::size_t size = GENERATE(1400U, 30'000U);
  const bool faults = GENERATE(false, true);
  CAPTURE(mode, own, path, size, faults);
  Pair net{{.world = {.mbufs = 4096, .frame_room = 9216},
            .host = {.mtu = own},
            .alice = {.mode = mode}}};
  net.introduce();
  if (faults) net.faults().set_rates(kFaultMix);
  net.alice.post_batch(net.bob.peer(), {.count = 100, .size = size, .notify = true});
  net.bob.await_messages(3);
  const Narrows narrows{net, path};
  net.alice.post_batch(net.bob.peer(), {.count = 20, .size = size, .notify = true});

  // A frame is lost with any of its fragments, which can be enough loss to shut the window.
  net.alice.await_endings(120, faults ? 1min : 100ms);

  CHECK(net.alice.ended(Status::ok).size() == 120);
  const Numbers numbers = net.bob.numbers();
  if (mode == Mode::ordered) CHECK(numbers == one_to(120));
  if (mode == Mode::unordered) CHECK(sorted(numbers) == one_to(120));
  CHECK(distinct(numbers) == one_to(120));
}

TEST_CASE("a frame gets through a queue that is shorter than its fragments", "[narrow]") {
  Story net{{.network = {.queue_frames = 12}, .mbufs = 4096, .frame_room = 9216}};
  Actor alice{net.add_host({.mtu = 9000})};
  Actor bob{net.add_host({.nic = {.cable = {.bits_per_second = 1'000'000'000}}, .mtu = 9000})};
  const Narrows narrows{net, 576};

  alice.post_batch(bob.peer(), {.count = 3, .size = 8900});
  bob.await_messages(3);

  CHECK(bob.host.nic().switch_port().drops > 0);
  CHECK(bob.numbers() == one_to(3));
}

TEST_CASE("remote memory crosses a narrow path both ways", "[narrow]") {
  Pair net;
  const Narrows narrows{net, 1000};
  Memory far{net.bob, std::string(kLarge, '-'), kAllRights};
  Memory near{net.alice, std::string(kLarge, '-')};
  const std::string text = numbered(1, kLarge);

  require_ok(net.alice.endpoint.put(far.at(0), as_bytes(text)));
  require_ok(net.alice.endpoint.get(far.at(0), near->slice(), {.tag = 2}));

  CHECK(ending_of(net.alice, 2, 100ms).kind == Event::Kind::completed);
  CHECK(same(near.text(), text));
}

TEST_CASE("small messages that get through do not hide that large ones do not", "[narrow]") {
  Pair net{{.alice = {.mode = Mode::unordered}}};
  net.introduce();
  const Narrows narrows{net, 1400};
  net.alice.post_batch(net.bob.peer(), {.size = 1400});
  for (int step = 0; step < 500; ++step) {
    net.run_for(3us);
    net.alice.post_batch(net.bob.peer(), {});
  }

  CHECK(std::ranges::count(net.bob.numbers(), 1) == 1);
}

TEST_CASE("a busy flow returns to whole frames once its path has widened", "[narrow]") {
  Pair net;
  Narrows narrows{net, 1400};
  const auto send_for = [&](Duration time) {
    for (const Instant end = net.now() + time; net.now() < end; net.run_for(50ms)) {
      net.alice.post_batch(net.bob.peer(), {.size = 5000});
    }
  };
  send_for(1s);
  CHECK(narrowings(net.alice) == 1);
  narrows.mtu = 1500;
  send_for(5s);
  CHECK(narrows.largest_passed <= 1280);

  send_for(5s);

  // A first frame, with 1,440 bytes of its message.
  CHECK(narrows.largest_passed == 1498);
  CHECK(net.bob.numbers() == one_to(220));
}

TEST_CASE("random loss and outages are not taken for a narrow path", "[narrow]") {
  Pair net;
  net.faults().set_rates({.drop = 0.05});
  for (int round = 0; round < 50; ++round) {
    net.alice.post_batch(net.bob.peer(), {.count = 20, .size = 10'000});
    net.run_for(10us);
    net.faults().drop_all_for(300us);
    net.run_for(2ms);
  }
  net.bob.await_messages(1000);

  CHECK(narrowings(net.alice) == 0);
}

TEST_CASE("a fragment that does not add up is counted and dropped", "[narrow][bad frames]") {
  using transport::FragmentHead;
  using transport::FrameType;
  Pair net;
  std::optional<Frame> fragment;
  const Narrows narrows{net, 1400};
  const Filter keep{net.faults(), [&](const Frame& frame) {
                      if (frame.bytes.size() > 600) fragment = frame;
                      return Verdict::pass;
                    }};
  net.alice.post_batch(net.bob.peer(), {.size = 1400});
  net.bob.await_messages(1);
  REQUIRE(fragment.has_value());
  const auto [head, cause] = GENERATE(table<FragmentHead, Counter>({
      {{FrameType::fragment, 0, 2, 0, 1402}, Counter::drop_type},
      {{FrameType::packed, 0, 0, 0, 1402}, Counter::drop_length},
      {{FrameType::packed, 2, 2, 0, 1402}, Counter::drop_length},
      {{FrameType::packed, 0, 2, 0, 1404}, Counter::drop_length},
      {{FrameType::packed, 9, 10, 0, 7010}, Counter::drop_length},
      {{FrameType::packed, 30, 31, 0, 32}, Counter::drop_length},
  }));
  store(fragment->payload().data() + sizeof(transport::Header), head);
  fragment->seal();

  net.network().inject(*fragment);
  net.run_for(1ms);

  CHECK(net.bob.host.counters()[cause] == 1);
  CHECK(net.bob.received.size() == 1);
}

}  // namespace
}  // namespace pollux::sim
