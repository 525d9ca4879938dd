#include <poll.h>

#include <algorithm>
#include <array>
#include <optional>

#include "tests/sim/story.hpp"

namespace pollux::sim {
namespace {

using Texts = std::vector<std::string>;

Progress either_progress() { return GENERATE(Progress::dedicated, Progress::inlined); }

void check_sizes_arrive(Pair& net, const std::vector<std::size_t>& sizes) {
  for (const std::size_t size : sizes) net.alice.post(net.bob.peer(), numbered(size, size));
  net.bob.await_messages(sizes.size());

  std::vector<std::size_t> damaged;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (net.bob.received[i] != numbered(sizes[i], sizes[i])) damaged.push_back(sizes[i]);
  }
  CAPTURE(damaged);
  CHECK(damaged.empty());
}

TEST_CASE("a request gets its reply, and an exchange then takes one round trip", "[messages]") {
  Pair net{{.host = {.progress = either_progress()}}};
  net.bob.on_message = [&](const Message& message) { net.bob.post(message.peer(), "pong"); };

  net.alice.post(net.bob.peer(), "ping");
  net.alice.await_messages(1);
  const Instant start = net.now();
  net.alice.post(net.bob.peer(), "ping");
  net.alice.await_messages(2);

  CHECK(net.bob.received == Texts{"ping", "ping"});
  CHECK(net.alice.received == Texts{"pong", "pong"});
  CHECK(net.bob.senders.front().address() == net.alice.peer().address());
  CHECK(net.now() - start < 11us);
  CHECK(net.alice.host.counters()[Counter::retransmits] == 0);
}

TEST_CASE("an empty message from a null pointer arrives", "[sizes]") {
  Pair net{{.alice = {.mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once,
                                       Mode::unreliable)}}};
  Endpoint& alice = net.alice.endpoint;
  const std::array<Bytes, 2> nothing{};

  CHECK(alice.try_send(net.bob.peer(), Bytes{}) == Status::ok);
  CHECK(alice.try_send(net.bob.peer(), std::span<const Bytes>{}) == Status::ok);
  CHECK(alice.try_send(net.bob.peer(), nothing) == Status::ok);
  CHECK(alice.try_send(net.bob.peer(), Buffer{}) == Status::ok);
  CHECK(alice.send_burst(net.bob.peer(), nothing) == 2);
  net.run_for(10ms);

  CHECK(net.bob.received == Texts(6));
}

// These 10 MB also pass the end of both rings many times, with ever different remainders.
TEST_CASE("every size up to three frames arrives intact", "[sizes]") {
  Pair net{{.host = {.progress = either_progress()}}};
  std::vector<std::size_t> sizes;
  for (std::size_t size = 0; size <= 3 * 1500; ++size) sizes.push_back(size);
  check_sizes_arrive(net, sizes);
}

TEST_CASE("sizes around each power of two up to 1 MiB arrive intact", "[sizes]") {
  Pair net{{.alice = {.mode = GENERATE(Mode::ordered, Mode::at_least_once)}}};
  std::vector<std::size_t> sizes;
  // The peer's share of the send queue and the rings are among them.
  for (std::size_t size = 4096; size <= 16 * kLarge; size *= 2) {
    sizes.insert(sizes.end(), {size - 1, size, size + 1});
  }
  check_sizes_arrive(net, sizes);
}

TEST_CASE("two ends with different MTUs use the smaller, in both directions", "[sizes]") {
  Story net;
  Actor wide{net.add_host()};
  Actor narrow{net.add_host({.mtu = 576})};
  std::size_t largest = 0;
  const Filter watch{net.faults(), [&](const Frame& frame) {
                       largest = std::max(largest, frame.bytes.size());
                       return Verdict::pass;
                     }};

  for (const std::size_t size : {std::size_t{32}, std::size_t{500}, std::size_t{1400}, kLarge}) {
    wide.post_batch(narrow.peer(), {.count = 100, .size = size});
    narrow.post_batch(wide.peer(), {.count = 100, .size = size});
  }
  wide.await_messages(400);
  narrow.await_messages(400);

  CHECK(wide.numbers() == one_to(400));
  CHECK(narrow.numbers() == one_to(400));
  // A first frame, with 512 bytes of its message.
  CHECK(largest == Frame::kIpOffset + 570);
}

TEST_CASE("small messages that wait together share frames", "[packing]") {
  Pair net{{.host = {.progress = either_progress()}}};
  net.introduce();
  const Counters before = net.alice.host.counters();

  for (const Number number : one_to(1000)) net.alice.post(net.bob.peer(), numbered(number));
  net.bob.await_messages(1000);

  CHECK(net.bob.numbers() == one_to(1000));
  // 42 fit in a frame.
  CHECK(net.alice.host.counters()[Counter::frames_sent] - before[Counter::frames_sent] <= 30);
}

TEST_CASE("inline, a send on an idle flow leaves at once and the rest at flush", "[packing]") {
  Pair net{{.host = {.progress = Progress::inlined}}};
  net.introduce();
  const LineStatistics& wire = net.alice.host.nic().output().statistics();
  const std::uint64_t before = wire.frames;

  net.alice.post_batch(net.bob.peer(), {.count = 1});
  CHECK(wire.frames - before == 1);
  net.alice.post_batch(net.bob.peer(), {.count = 9});
  CHECK(wire.frames - before == 1);
  net.alice.endpoint.flush();
  CHECK(wire.frames - before == 2);

  net.bob.await_messages(10);
  CHECK(net.bob.numbers() == one_to(10));
}

TEST_CASE("bursts of mixed sizes go in and come out in order", "[bursts]") {
  Pair net{{.host = {.progress = either_progress()}}};
  net.bob.reading = false;
  Texts texts;
  for (const Number number : one_to(2000)) {
    texts.push_back(numbered(number, number % 100 == 0 ? 20'000 : 4 + number % 700));
  }
  std::vector<Bytes> messages;
  for (const std::string& text : texts) messages.push_back(as_bytes(text));

  std::span<const Bytes> unsent = messages;
  std::vector<Message> burst(GENERATE(std::size_t{1}, std::size_t{7}, std::size_t{256}));
  Numbers received;
  for (int round = 0; round < 10'000 && received.size() < texts.size(); ++round) {
    unsent = unsent.subspan(net.alice.endpoint.send_burst(net.bob.peer(), unsent));
    const std::size_t count = net.bob.endpoint.receive_burst(burst);
    // What a burst was lent stays intact while more frames arrive.
    net.run_for(5us);
    for (const Message& message : std::span{burst}.first(count)) {
      received.push_back(number_of(as_text(message.bytes())));
    }
  }

  CHECK(received == one_to(2000));
}

TEST_CASE("a wait ends for what lies behind a ring that a burst still holds", "[bursts]") {
  // Each takes 256 bytes of the ring.
  constexpr std::size_t kSize = 200;
  constexpr Number kRingful = 256;
  const bool is_ending = GENERATE(false, true);
  Pair net;
  net.bob.reading = false;
  Endpoint& bob = net.bob.endpoint;
  for (Number number = 1; number <= kRingful; ++number) {
    require_ok(net.alice.endpoint.try_send(net.bob.peer(), as_bytes(numbered(number, kSize))));
    net.run_for(50us);
  }
  std::vector<Message> burst(kRingful);
  REQUIRE(bob.receive_burst(burst) == kRingful);
  pollfd doorbell{bob.fd(), POLLIN, 0};
  REQUIRE(bob.arm());

  require_ok(is_ending ? bob.try_send(net.alice.peer(), as_bytes("hello"), kFirst)
                       : net.alice.endpoint.try_send(net.bob.peer(), as_bytes("hello")));
  net.run_for(200us);

  CHECK(poll(&doorbell, 1, 0) == 1);
  std::size_t handed_over = 0;
  const auto count = [&](const auto& /*anything*/) { ++handed_over; };
  for (; bob.wait(1ms) == Status::ok; net.run_for(5us)) bob.poll(count, count);
  CHECK(handed_over == 1);
}

TEST_CASE("a burst stops where the peer's queue is full", "[bursts]") {
  Pair net{{.host = {.progress = Progress::inlined}}};
  const std::string text = numbered(1, 1000);
  const std::vector<Bytes> messages(10'000, as_bytes(text));

  const std::size_t taken = net.alice.endpoint.send_burst(net.bob.peer(), messages);

  CHECK(taken > 0);
  CHECK(taken < messages.size());
  CHECK(net.alice.endpoint.try_send(net.bob.peer(), messages.front()) == Status::would_block);
  net.run_for(10ms);
  CHECK(net.bob.received.size() == taken);
}

TEST_CASE("gathered pieces arrive as one message", "[messages]") {
  Pair net;
  const std::string text = numbered(7, GENERATE(std::size_t{100}, std::size_t{5000}, kLarge));
  const Bytes whole = as_bytes(text);
  const std::array pieces{whole.first(3), Bytes{}, whole.subspan(3, 90), whole.subspan(93)};

  CHECK(net.alice.endpoint.try_send(net.bob.peer(), pieces) == Status::ok);
  net.run_for(10ms);

  CHECK(net.bob.numbers() == Numbers{7});
  CHECK(net.bob.received.at(0).size() == text.size());
}

TEST_CASE("a buffer is taken by a send that succeeds, and left by one that does not",
          "[messages]") {
  Pair net;
  const std::string text = numbered(1, GENERATE(std::size_t{100}, std::size_t{1000}, kLarge));
  Buffer buffer = net.alice.endpoint.allocate(text.size());
  std::ranges::copy(as_bytes(text), buffer.data());

  // NOLINTBEGIN(bugprone-use-after-move): a refused send leaves the buffer with its caller.
  CHECK(net.alice.endpoint.try_send(Peer{}, std::move(buffer)) == Status::invalid_peer);
  CHECK(buffer.size() == text.size());
  CHECK(net.alice.endpoint.try_send(net.bob.peer(), std::move(buffer)) == Status::ok);
  CHECK(buffer.size() == 0);
  // NOLINTEND(bugprone-use-after-move)
  net.run_for(10ms);

  CHECK(net.bob.numbers() == Numbers{1});
}

TEST_CASE("each sender of an endpoint keeps its own order", "[messages]") {
  Pair net{{.host = {.progress = either_progress()}}};
  net.faults().set_rates(kFaultMix);
  std::array senders{net.alice.endpoint.sender(), net.alice.endpoint.sender()};

  for (const Number number : one_to(2000)) {
    const std::string text = numbered(number, number % 50 < 2 ? 10'000 : 200);
    REQUIRE(senders.at(number % 2)
                .send(net.bob.peer(), as_bytes(text), {.tag = number, .notify = true}) ==
            Status::ok);
  }
  net.alice.await_endings(2000);

  std::array<Numbers, 2> from;
  for (const Number number : net.bob.numbers()) from.at(number % 2).push_back(number);
  CHECK(from[0] == sorted(from[0]));
  CHECK(from[1] == sorted(from[1]));
  CHECK(sorted(net.bob.numbers()) == one_to(2000));
  CHECK(sorted(net.alice.ended(Status::ok)) == one_to(2000));
}

TEST_CASE("kept messages hold no mbuf, and outlive their node", "[messages]") {
  std::vector<Buffer> kept;
  {
    Pair net{{.host = {.mbufs = 1024}}};
    net.bob.on_message = [&](const Message& message) { kept.push_back(message.keep()); };
    net.alice.post_batch(net.bob.peer(), {.count = 1000, .size = 32});
    net.alice.post_batch(net.bob.peer(), {.count = 3000, .size = 1400});
    net.alice.post_batch(net.bob.peer(), {.count = 20, .size = kLarge});
    net.bob.await_messages(4020);
    net.run_for(10ms);
    CHECK(net.bob.host.pool().in_use() < 100);
  }

  Numbers numbers;
  for (const Buffer& buffer : kept) numbers.push_back(number_of(as_text(buffer.bytes())));
  CHECK(numbers == one_to(4020));
}

TEST_CASE("endpoints of one node talk without the wire", "[messages]") {
  Story net;
  Host& host = net.add_host({.progress = either_progress()});
  Actor alice{host, {}};
  Actor bob{host, {}};

  alice.post_batch(bob.peer(), {.count = 3000});
  alice.post_batch(bob.peer(), {.count = 30, .size = kLarge});
  bob.post(bob.peer(), "to myself");
  bob.await_messages(3031);

  Numbers numbers = bob.numbers();
  CHECK(std::ranges::count(bob.received, "to myself") == 1);
  std::erase(numbers, 0);
  CHECK(numbers == one_to(3030));
  CHECK(host.nic().switch_port().output.statistics().frames == 0);
  CHECK(host.nic().output().statistics().frames < 5);  // It may announce its address.
}

TEST_CASE("a port has one endpoint at a time, and its own messages", "[messages]") {
  Pair net;
  CHECK_THROWS_WITH(net.bob.host.open({.port = kPort}), Catch::Contains("7000"));
  Actor carol{net.bob.host, {.port = kPort + 1}};

  net.alice.post(net.bob.peer(), "for Bob");
  net.alice.post(carol.peer(), "for Carol");
  net.run_for(10ms);

  CHECK(net.bob.received == Texts{"for Bob"});
  CHECK(carol.received == Texts{"for Carol"});
}

TEST_CASE("wait returns when a message comes, or at its timeout", "[messages]") {
  Pair net{{.host = {.progress = either_progress()}}};
  net.bob.reading = false;
  const Instant start = net.now();

  CHECK(net.bob.endpoint.wait(5ms) == Status::timed_out);
  CHECK(net.now() - start == 5ms);

  net.alice.post(net.bob.peer(), "wake up");
  CHECK(net.bob.endpoint.wait(kForever) == Status::ok);
  CHECK(net.now() - start < 6ms);
  CHECK(net.bob.endpoint.poll([](auto& /*message*/) {}, [](auto& /*event*/) {}) == 1);
}

}  // namespace
}  // namespace pollux::sim
