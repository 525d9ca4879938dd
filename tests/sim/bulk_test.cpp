#include <array>
#include <deque>

#include "base/mapping.hpp"
#include "tests/sim/bulk_story.hpp"

namespace pollux::sim {
namespace {

Status send_whole(Actor& from, const Actor& to, Memory& memory,
                  const SendOptions& options = kFirst) {
  return from.endpoint.send(to.peer(), {}, std::array{memory->slice()}, options);
}

std::size_t pieces_of(const Message& message) {
  std::size_t count = 0;
  message.for_each_piece([&](Bytes /*piece*/) { ++count; });
  return count;
}

/// Runs the world until one message has come, and hands it to `take` and nobody else.
void receive_one(Actor& actor, const std::function<void(const Message&)>& take) {
  REQUIRE(actor.endpoint.wait(10s) == Status::ok);
  std::array<Message, 1> message;
  REQUIRE(actor.endpoint.receive_burst(message) == 1);
  take(message[0]);
}

TEST_CASE("buffers and slices of any size arrive in every reliable mode", "[bulk]") {
  Pair net{{.alice = {.mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once)},
            .bob = {.receive = GENERATE(Receive::placed, Receive::scattered)}}};
  net.faults().set_rates(kFaultMix);
  const std::size_t frame = net.alice.endpoint.frame_capacity();
  std::vector<std::size_t> sizes{4, 511, 512, kLarge, kMiB / 4, kMiB + 1};
  for (std::size_t less = 0; less < 12; ++less) {
    sizes.insert(sizes.end(), {frame + 2 - less, 2 * frame - less});
  }
  std::deque<Memory> sources;
  Number number = 0;
  for (const std::size_t size : sizes) {
    Buffer buffer = buffer_of(net.alice.endpoint, numbered(++number, size));
    require_ok(net.alice.endpoint.send(net.bob.peer(), std::move(buffer)));
    Memory& source = sources.emplace_back(net.alice, numbered(++number, size));
    REQUIRE(send_whole(net.alice, net.bob, source, {}) == Status::ok);
  }
  REQUIRE(net.alice.close() == Status::ok);
  net.run_for(1ms);

  CHECK(distinct(net.bob.numbers()) == one_to(number));
  for (const std::string& message : net.bob.received) {
    CHECK(message.size() == sizes.at((number_of(message) - 1) / 2));
  }
}

TEST_CASE("a message of over 4 GiB arrives", "[bulk][huge]") {
  constexpr std::size_t kSize = (std::size_t{1} << 32U) + kLarge;
  constexpr std::size_t kPart = kSize / kMaxSlices;
  Pair net{{.world = {.mbufs = 4096, .frame_room = 9216},
            .host = {.nic = {.trusted = true}, .mtu = 9000, .arena_bytes = 5 * kSize},
            .bob = {.max_message = kSize}}};
  net.bob.reading = false;
  // Mostly untouched, and so without memory.
  const Mapping source{kPart};
  for (std::size_t at = 0; at < kPart; at += kMiB) store(source.data() + at, at + 1);
  store(source.data() + kPart - sizeof kPart, kPart);
  const Region region = net.alice.endpoint.region(std::span{source.data(), kPart});
  const std::vector slices(kMaxSlices, region.slice());

  REQUIRE(net.alice.endpoint.send(net.bob.peer(), {}, slices) == Status::ok);
  receive_one(net.bob, [&](const Message& message) {
    REQUIRE(message.size() == kSize);
    for (std::size_t at = 0; at < kSize; at += kPart) {
      CHECK(same(as_text(message.bytes().subspan(at, kPart)), as_text(region.bytes())));
    }
  });
  CHECK(copied_by(net.alice) <= net.alice.host.counters()[Counter::retransmits] * 9000);
  CHECK(copied_by(net.bob) == kSize);
}

TEST_CASE("only a sender of plain bytes copies, and only a placing receiver", "[bulk]") {
  const Receive receive = GENERATE(Receive::placed, Receive::scattered);
  Pair net{{.bob = {.receive = receive}}};
  net.bob.reading = false;
  const std::string text = numbered(1, kMiB);
  Memory source{net.alice, text, Rights::none, GENERATE(Backing::own, Backing::buffer)};
  const auto check_arrival = [&](std::size_t messages, std::size_t copied_by_sender) {
    std::string arrived;
    receive_one(net.bob, [&](const Message& message) {
      message.for_each_piece([&](Bytes piece) { arrived += as_text(piece); });
    });
    CHECK(same(arrived, text));
    CHECK(net.bob.endpoint.poll([](const Message& /*message*/) {}) == 0);
    CHECK(copied_by(net.alice) == copied_by_sender);
    CHECK(copied_by(net.bob) == (receive == Receive::placed ? messages * kMiB : 0));
  };

  REQUIRE(net.alice.endpoint.send(net.bob.peer(), buffer_of(net.alice.endpoint, text)) ==
          Status::ok);
  check_arrival(1, 0);
  REQUIRE(send_whole(net.alice, net.bob, source) == Status::ok);
  check_arrival(2, 0);
  REQUIRE(net.alice.endpoint.send(net.bob.peer(), as_bytes(text)) == Status::ok);
  check_arrival(3, kMiB);
}

TEST_CASE("a send gathers a header and slices that end inside frames", "[bulk]") {
  Pair net{{.host = {.nic = {.reach = GENERATE(Reach::anything, Reach::mapped, Reach::nothing)}}}};
  net.faults().set_rates(GENERATE(FaultRates{}, kFaultMix));
  Memory own{net.alice, numbered(1, kLarge)};
  Memory allocated{net.alice, numbered(2, kLarge), Rights::none, Backing::buffer};
  const std::string header = numbered(3, GENERATE(0U, 13U, 2000U));
  const std::size_t longest = GENERATE(7U, 101U, 5003U);
  std::string whole = header;
  std::vector<Slice> slices;
  for (std::size_t index = 0; index < kMaxSlices; ++index) {
    Memory& memory = index % 3 == 0 ? own : allocated;
    slices.push_back(memory->slice(index * 997, index == 5 ? 0 : longest - index % 2));
    whole += as_text(slices.back().bytes());
  }

  REQUIRE(net.alice.endpoint.send(net.bob.peer(), as_bytes(header), slices) == Status::ok);
  net.bob.await_messages(1);
  CHECK(same(net.bob.received[0], whole));
  slices.push_back(own->slice());
  CHECK(net.alice.endpoint.try_send(net.bob.peer(), {}, slices) == Status::too_large);
}

TEST_CASE("posted buffers fill while the application stays away, and keep moves them", "[bulk]") {
  Pair net{{.bob = {.receive_budget = 4 * kLarge}}};
  net.bob.reading = false;
  REQUIRE(net.bob.endpoint.post(net.bob.endpoint.allocate(kMiB - 1)) == Status::ok);
  std::vector<const std::byte*> posted;
  while (posted.size() < 4) {
    Buffer buffer = net.bob.endpoint.allocate(kMiB + 100);
    posted.push_back(buffer.data());
    require_ok(net.bob.endpoint.post(std::move(buffer)));
  }
  CHECK(net.bob.endpoint.post(net.alice.endpoint.allocate(kMiB)) == Status::invalid_buffer);
  net.alice.post_batch(net.bob.peer(), {.count = 4, .size = kMiB, .notify = true});
  net.alice.await_endings(4, 1ms);

  for (Number number = 1; number <= 4; ++number) {
    receive_one(net.bob, [&](const Message& message) {
      const Buffer kept = message.keep();
      CHECK(kept.data() == posted[number - 1]);
      CHECK(same(as_text(kept.bytes()), numbered(number, kMiB)));
    });
  }
  CHECK(copied_by(net.bob) == 4 * kMiB);
}

TEST_CASE("what is kept outlasts later messages, and is copied once in all", "[bulk]") {
  const Receive receive = GENERATE(Receive::placed, Receive::scattered);
  const bool looks_first = GENERATE(false, true);
  Pair net{{.bob = {.receive = receive}}};
  net.bob.reading = false;
  net.alice.post_batch(net.bob.peer(), {.count = 5, .size = kLarge});
  std::vector<Buffer> kept;
  while (kept.size() < 5) {
    receive_one(net.bob, [&](const Message& message) {
      CHECK((pieces_of(message) > 1) == (receive == Receive::scattered));
      if (looks_first) CHECK(number_of(as_text(message.bytes())) == kept.size() + 1);
      kept.push_back(message.keep());
    });
  }

  for (Number number = 1; number <= 5; ++number) {
    CHECK(same(as_text(kept[number - 1].bytes()), numbered(number, kLarge)));
  }
  CHECK(copied_by(net.bob) == 5 * kLarge);
}

TEST_CASE("a message that cannot be lent is placed", "[bulk]") {
  const bool few_mbufs = GENERATE(false, true);
  Pair net{{.host = {.mbufs = few_mbufs ? 700U : 0U},
            .bob = {.receive = Receive::scattered, .max_scattered = few_mbufs ? kMiB : kLarge}}};
  std::vector<bool> scattered;
  net.bob.on_message = [&](const Message& message) { scattered.push_back(pieces_of(message) > 1); };
  net.alice.post_batch(net.bob.peer(), {.size = kLarge});
  net.alice.post_batch(net.bob.peer(), {.size = few_mbufs ? kMiB : kLarge + 1});
  net.alice.post_batch(net.bob.peer(), {.size = kLarge});

  net.bob.await_messages(3, 1ms);
  CHECK(net.bob.numbers() == one_to(3));
  CHECK(scattered == std::vector{true, false, true});
}

TEST_CASE("a message over the receiver's limit never leaves", "[bulk]") {
  Pair net{{.alice = {.mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once)},
            .bob = {.max_message = kMiB}}};
  Memory source{net.alice, numbered(1, kMiB + 1)};
  REQUIRE(send_whole(net.alice, net.bob, source) == Status::ok);

  const Event ending = ending_of(net.alice, 1, 1ms);
  CHECK(ending.status == Status::not_sent);
  CHECK(ending.cause == Cause::too_large);
  CHECK(net.alice.host.nic().output().statistics().bytes < 1000);
  net.alice.post_batch(net.bob.peer(), {.size = kMiB});
  net.bob.await_messages(1, 1ms);
}

TEST_CASE("many offers take the budget and at most one message more", "[bulk]") {
  constexpr std::size_t kBudget = 16 * kLarge;
  constexpr std::size_t kSenders = 24;
  const std::size_t size = GENERATE(1U, 3U, 17U) * kLarge;
  const Duration apart = GENERATE(Duration{}, Duration{50us});
  Story net;
  Actor bob{net.add_host(), {.port = kPort, .receive_budget = kBudget}};
  bob.reading = false;
  // Slow senders get one frame through, so they take their room and do not finish.
  std::map<Address, std::size_t> frames;
  bool stalls = true;
  std::deque<Actor> senders;
  const Filter filter{
      net.faults(), [&](const Frame& frame) {
        const bool is_slow =
            stalls && frame.is_udp() && frame.source().port != kPort && frame.bytes.size() > 200;
        return is_slow && ++frames[frame.source()] > 1 ? Verdict::drop : Verdict::pass;
      }};
  const std::size_t slow = GENERATE_COPY(std::size_t{0}, kBudget / size);
  while (senders.size() < kSenders) {
    const std::uint16_t port = senders.size() < slow ? 0 : kPort;
    Actor& sender = senders.emplace_back(net.add_host(), EndpointOptions{.port = port});
    sender.post(bob.peer(), numbered(senders.size(), size), kFirst);
    net.run_for(senders.size() == slow ? 1ms : apart);
  }
  net.run_for(10ms);

  std::size_t unread = 0;
  for (const Actor& sender : senders) unread += sender.ended(Status::ok).size();
  CHECK(unread >= 1);
  CHECK((slow + unread) * size <= kBudget + size);
  CHECK(copied_by(bob) <= kBudget + size);
  stalls = false;
  bob.reading = true;
  bob.await_messages(kSenders);
  CHECK(sorted(bob.numbers()) == one_to(kSenders));
}

TEST_CASE("a send outlives its region", "[bulk]") {
  Pair net{{.host = {.nic = {.trusted = true, .reach = GENERATE(Reach::anything, Reach::mapped)}}}};
  Memory source{net.alice, numbered(1, kMiB), Rights::none,
                GENERATE(Backing::own, Backing::buffer)};
  REQUIRE(send_whole(net.alice, net.bob, source) == Status::ok);
  if (GENERATE(false, true)) await_bytes(net.bob.host, kMiB / 2);
  net.faults().set_rates({.drop = 0.05});
  source.close_and_reuse();

  CHECK(ending_of(net.alice, 1).status == Status::ok);
  CHECK(net.bob.numbers() == Numbers{1});
  CHECK(source.is_untouched_since());
}

TEST_CASE("a sender's death gives back the room of its message", "[bulk]") {
  Pair net{{.bob = {.receive_budget = 4 * kMiB,
                    .receive = GENERATE(Receive::placed, Receive::scattered)}}};
  Actor carol{net.add_host()};
  const bool posts = GENERATE(false, true);
  Buffer buffer = net.bob.endpoint.allocate(kMiB);
  const std::byte* const posted = buffer.data();
  if (posts) require_ok(net.bob.endpoint.post(std::move(buffer)));
  LateFrames late{net};
  net.alice.post(net.bob.peer(), numbered(9, kMiB));
  await_bytes(net.bob.host, kMiB / 2);
  net.alice.host.kill();
  net.run_for(2 * kPeerTimeout);
  late.release();
  CHECK(net.bob.received.empty());
  CHECK(net.pool().in_use() == 0);

  net.bob.on_message = [&](const Message& message) {
    CHECK((message.keep().data() == posted) == posts);
  };
  carol.post_batch(net.bob.peer(), {.size = kMiB});
  net.bob.await_messages(1, 1ms);
  CHECK(net.bob.numbers() == Numbers{1});
}

TEST_CASE("a message is placed while the one before waits for a repair", "[bulk]") {
  Pair net;
  net.introduce();
  const std::uint64_t before = copied_by(net.bob);
  std::vector<std::byte> lost;
  int full_frames = 0;
  bool repairs_pass = false;
  const Filter lose{net.faults(), [&](const Frame& frame) {
                      if (frame.bytes.size() < 1000) return Verdict::pass;
                      const auto number = frame.payload().subspan(8, 4);
                      if (++full_frames == 5) lost.assign(number.begin(), number.end());
                      return !repairs_pass && std::ranges::equal(number, lost) ? Verdict::drop
                                                                               : Verdict::pass;
                    }};

  net.alice.post_batch(net.bob.peer(), {.count = 2, .size = kLarge});
  REQUIRE(net.run_until([&] { return copied_by(net.bob) - before > 2 * kLarge - 1500; }));
  CHECK(net.bob.received.empty());
  repairs_pass = true;
  net.bob.await_messages(2);

  CHECK(net.bob.numbers() == one_to(2));
}

TEST_CASE("a receiver's death ends a send, and its buffer comes back", "[bulk]") {
  Pair net;
  Buffer buffer = buffer_of(net.alice.endpoint, numbered(1, kMiB));
  const std::byte* const memory = buffer.data();
  require_ok(net.alice.endpoint.send(net.bob.peer(), std::move(buffer), kFirst));
  await_bytes(net.bob.host, kMiB / 2);
  net.bob.host.kill();

  CHECK(ending_of(net.alice, 1).cause == Cause::peer_silent);
  CHECK(net.alice.endpoint.allocate(kMiB).data() == memory);
}

TEST_CASE("frames are jumbo only between two ends that take them", "[bulk]") {
  const Mode mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once, Mode::unreliable);
  const auto [from, to] =
      GENERATE(std::pair{9000U, 9000U}, std::pair{9000U, 1500U}, std::pair{1500U, 9000U});
  Story net{{.mbufs = 2048, .frame_room = 9216}};
  Actor alice{net.add_host({.mtu = from}), {.mode = mode}};
  Actor bob{net.add_host({.mtu = to})};
  std::size_t largest = 0;
  const Filter filter{net.faults(), [&](const Frame& frame) {
                        largest = std::max(largest, frame.bytes.size() - Frame::kIpOffset);
                        return Verdict::pass;
                      }};
  alice.post_batch(bob.peer(), {.count = 50, .size = 300});
  alice.post_batch(bob.peer(), {.size = alice.endpoint.frame_capacity()});
  Number count = 51;
  if (mode != Mode::unreliable) {
    for (const std::size_t size : {1500U, 5000U, 9000U, 100'000U}) {
      Buffer buffer = buffer_of(alice.endpoint, numbered(++count, size));
      require_ok(alice.endpoint.send(bob.peer(), std::move(buffer)));
    }
  }

  bob.await_messages(count, 1ms);
  CHECK(sorted(bob.numbers()) == one_to(count));
  std::size_t expected = mode == Mode::unreliable ? 1500 : std::min(from, to);
  // Where no whole message fills a frame, the largest is a first one with an aligned part.
  if (mode == Mode::at_least_once && expected == 9000) expected = 8986;
  if ((mode == Mode::ordered || mode == Mode::unordered) && from > to) expected = 1498;
  CHECK(largest == expected);
}

TEST_CASE("memory that the NIC cannot map is copied, and counted", "[bulk]") {
  const Reach reach = GENERATE(Reach::mapped, Reach::nothing);
  Pair net{{.host = {.nic = {.reach = reach}}}};
  Memory own{net.alice, numbered(1, kMiB)};
  Memory allocated{net.alice, numbered(2, kMiB), Rights::none, Backing::buffer};
  REQUIRE(send_whole(net.alice, net.bob, own) == Status::ok);
  REQUIRE(send_whole(net.alice, net.bob, allocated) == Status::ok);
  REQUIRE(net.alice.endpoint.send(net.bob.peer(),
                                  buffer_of(net.alice.endpoint, numbered(3, kMiB))) == Status::ok);

  net.bob.await_messages(3);
  CHECK(net.bob.numbers() == one_to(3));
  CHECK(copied_by(net.alice) == (reach == Reach::mapped ? 0 : 3 * kMiB));
}

TEST_CASE("a region closes only when the NIC has let go of it", "[bulk]") {
  Pair net{{.host = {.nic = {.trusted = true, .reach = Reach::mapped}}}};
  net.introduce();
  Memory source{net.alice, numbered(1, kMiB)};
  const Instant start = net.now();
  net.alice.host.nic().stall_for(5ms);
  REQUIRE(send_whole(net.alice, net.bob, source) == Status::ok);
  net.run_for(10us);
  source.close_and_reuse();

  CHECK(net.now() - start >= 5ms);
  CHECK(net.now() - start < 6ms);
  net.bob.await_messages(1);
  CHECK(net.bob.numbers() == Numbers{1});
}

TEST_CASE("a send fails only when the NIC has let go of it", "[bulk]") {
  Pair net{{.host = {.nic = {.trusted = true}}}};
  net.introduce();
  Memory source{net.alice, numbered(1, 4000)};
  net.alice.on_event = [&](const Event& event) {
    if (event.kind == Event::Kind::failed) std::ranges::fill(source->bytes(), std::byte{});
  };
  const Instant start = net.now();
  net.alice.host.nic().stall_for(2 * kPeerTimeout);
  REQUIRE(send_whole(net.alice, net.bob, source) == Status::ok);

  CHECK(ending_of(net.alice, 1).status == Status::outcome_unknown);
  CHECK(net.now() - start >= 2 * kPeerTimeout);
  net.run_for(1ms);
  CHECK(net.bob.numbers() == Numbers{1});
}

TEST_CASE("a close whose time is up still waits for the NIC, and reports", "[bulk]") {
  Pair net{{.host = {.progress = GENERATE(Progress::dedicated, Progress::inlined)}}};
  net.introduce();
  net.alice.reading = false;
  net.alice.host.nic().stall_for(5ms);
  Buffer buffer = net.alice.endpoint.allocate(kMiB);
  require_ok(net.alice.endpoint.send(net.bob.peer(), std::move(buffer), kFirst));

  if (GENERATE(false, true)) {
    CHECK(net.alice.close(1ms) == Status::ok);
    CHECK(net.alice.ended(Status::outcome_unknown) == Numbers{1});
  } else {
    CHECK(net.alice.endpoint.close(1ms) == Status::outcome_unknown);
  }
}

}  // namespace
}  // namespace pollux::sim
