#include <algorithm>
#include <optional>

#include "tests/sim/story.hpp"

namespace pollux::sim {
namespace {

using Kind = Event::Kind;

Mode any_reliable_mode() { return GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once); }

TEST_CASE("success is reported only on request, with the tag", "[endings]") {
  Pair net{{.alice = {.mode = any_reliable_mode()}}};
  net.faults().set_rates(kFaultMix);
  Numbers asked;
  for (const Number number : one_to(300)) {
    const bool notify = number % 3 == 0;
    net.alice.post_batch(net.bob.peer(),
                         {.size = number % 10 == 0 ? kLarge : 32, .notify = notify});
    if (notify) asked.push_back(number);
  }
  net.run_for(1s);

  CHECK(sorted(net.alice.ended()) == asked);
  CHECK(sorted(net.alice.ended(Status::ok)) == asked);
  CHECK(net.alice.events_of(Kind::completed).at(0).peer.address() == net.bob.peer().address());
}

TEST_CASE("notify waits for the peer's engine, and confirm for its application", "[endings]") {
  Pair net{{.alice = {.mode = any_reliable_mode()}}};
  const std::size_t size = GENERATE(std::size_t{32}, kLarge);
  net.bob.reading = false;

  net.alice.post_batch(net.bob.peer(), {.size = size, .notify = true});
  net.alice.post_batch(net.bob.peer(), {.size = size, .confirm = true});
  net.run_for(3 * kPeerTimeout);
  CHECK(net.alice.ended() == Numbers{1});
  CHECK(net.alice.host.counters()[Counter::probes_sent] < 200);

  net.bob.reading = true;
  net.alice.await_endings(2, 1ms);
  CHECK(net.alice.ended(Status::ok) == Numbers{1, 2});
}

TEST_CASE("a message that its receiver closed without reading is never confirmed", "[endings]") {
  Pair net;
  net.bob.reading = false;
  net.alice.post_batch(net.bob.peer(), {.confirm = true});
  net.run_for(10ms);

  CHECK(net.bob.endpoint.close() == Status::ok);

  CHECK(net.alice.await_event(Kind::failed, 10ms).cause == Cause::peer_closed);
  CHECK(net.alice.ended(Status::ok).empty());
}

TEST_CASE("a first send waits for a peer that starts late", "[endings]") {
  Story net;
  Actor alice{net.add_host(), {.mode = any_reliable_mode()}};
  Host& late = net.add_host();
  const bool host_is_late = GENERATE(false, true);
  if (host_is_late) late.kill();

  alice.post_batch(Peer{{late.address(), kPort}}, {.count = 10, .notify = true});
  net.run_for(kPeerTimeout * 3 / 4);
  if (host_is_late) late.restart();
  Actor bob{late};
  alice.await_endings(10);

  CHECK(sorted(alice.ended(Status::ok)) == one_to(10));
  CHECK(distinct(bob.numbers()) == one_to(10));
}

TEST_CASE("a first send that finds nobody says whether the host or the port is missing",
          "[endings]") {
  Pair net{{.alice = {.mode = any_reliable_mode()}}};
  const Cause cause = GENERATE(Cause::no_host, Cause::no_port);
  const Peer nobody = net.alice.endpoint.peer(cause == Cause::no_host ? "192.0.2.99:7000"  //
                                                                      : "192.0.2.2:7001");
  const Instant start = net.now();

  net.alice.post_batch(nobody, {.count = 3});
  const Event failure = net.alice.await_event(Kind::failed);

  CHECK(net.now() - start >= kPeerTimeout);
  CHECK(net.now() - start <= kPeerTimeout * 11 / 10);
  CHECK(failure.cause == cause);
  CHECK(failure.peer.address() == nobody.address());
  CHECK(net.alice.ended(Status::not_sent) == one_to(3));
}

TEST_CASE("a port that closes under an open flow fails it at once", "[endings]") {
  Pair net;
  net.introduce();
  const bool goodbye_is_lost = GENERATE(false, true);
  if (goodbye_is_lost) net.partition({&net.bob.host});

  net.alice.post_batch(net.bob.peer(), {.count = 5});
  CHECK(net.bob.close() == Status::ok);
  net.heal();
  net.alice.await_endings(5, 10ms);

  CHECK(net.alice.events_of(Kind::failed).at(0).cause == Cause::peer_closed);
  CHECK(net.alice.ended() == one_to(5));
  CHECK(net.bob.received.empty());
}

TEST_CASE("after a failure, sends to that peer fail until poll has reported it", "[endings]") {
  Pair net;
  Actor carol{net.add_host()};
  net.introduce();
  net.alice.reading = false;
  net.partition({&net.bob.host});
  net.alice.post_batch(net.bob.peer(), {.count = 1});
  net.run_for(2 * kPeerTimeout);
  net.heal();

  CHECK(net.alice.endpoint.try_send(net.bob.peer(), as_bytes("gap")) == Status::peer_failed);
  CHECK(net.alice.endpoint.send(net.bob.peer(), as_bytes("gap")) == Status::peer_failed);
  CHECK(net.alice.endpoint.try_send(carol.peer(), as_bytes("other")) == Status::ok);

  net.alice.reading = true;
  CHECK(net.alice.await_event(Kind::failed).status == Status::outcome_unknown);
  CHECK(net.alice.endpoint.try_send(net.bob.peer(), as_bytes("again")) == Status::ok);
  net.bob.await_messages(1);
  CHECK(net.bob.received == std::vector<std::string>{"again"});
}

TEST_CASE("without an event handler, the next send or close reports a failure", "[endings]") {
  Story net;
  Endpoint alice = net.add_host().open();
  const Peer nobody = alice.peer("192.0.2.99:7000");
  REQUIRE(alice.try_send(nobody, as_bytes("anyone?")) == Status::ok);
  net.run_for(2 * kPeerTimeout);
  CHECK(alice.poll([](const Message&) {}) == 0);

  SECTION("send") { CHECK(alice.try_send(nobody, as_bytes("hello?")) == Status::peer_failed); }
  SECTION("close") { CHECK(alice.close() == Status::not_sent); }
  SECTION("send, after a burst that could not say why it stopped") {
    const std::vector<Bytes> burst{as_bytes("hello?")};
    CHECK(alice.send_burst(nobody, burst) == 0);
    CHECK(alice.try_send(nobody, burst.front()) == Status::peer_failed);
  }
}

TEST_CASE("an unreliable sender does not take lost ARP frames for a missing host", "[endings]") {
  Pair net{{.host = {.peer_timeout = 200ms}, .alice = {.mode = Mode::unreliable}}};
  net.faults().drop_next(20);
  net.alice.post_batch(net.bob.peer(), {});
  net.bob.await_messages(1);
  CHECK(net.alice.events.empty());
}

TEST_CASE("a close that times out waits for the link to let go of a buffer", "[endings]") {
  Pair net{{.host = {.nic = {.cable = {.bits_per_second = 100'000'000}, .transmit_frames = 1}}}};
  net.introduce();
  net.alice.post_batch(net.bob.peer(), {.size = kLarge});
  net.run_for(100us);
  SECTION("without handlers") { CHECK(net.alice.endpoint.close(0s) == Status::outcome_unknown); }
  SECTION("with handlers") {
    CHECK(net.alice.close(0s) == Status::ok);
    CHECK(net.alice.events_of(Kind::failed).size() == 1);
  }
}

TEST_CASE("a full receive queue does not hide a failure", "[endings]") {
  Pair net{{.alice = {.receive_budget = 4 * kLarge}}};
  net.alice.reading = false;
  net.bob.post_batch(net.alice.peer(), {.count = 2000, .size = 1000});
  const Peer nobody = net.alice.endpoint.peer("192.0.2.99:7000");
  const Number count = fill(net.alice.endpoint, nobody, 4);
  net.run_for(2 * kPeerTimeout);

  CHECK(net.alice.endpoint.try_send(nobody, as_bytes("more")) == Status::peer_failed);
  net.alice.reading = true;
  net.alice.await_endings(count);
  net.alice.await_messages(2000);
  CHECK(net.alice.ended(Status::not_sent) == one_to(count));
  CHECK(net.alice.numbers() == one_to(2000));
}

TEST_CASE("a message over the receiver's limit fails at its sender", "[endings]") {
  Pair net{{.bob = {.max_message = 20'000}}};

  net.alice.post_batch(net.bob.peer(), {.size = 20'000, .notify = true});
  net.alice.post_batch(net.bob.peer(), {.size = 20'001, .notify = true});
  net.alice.await_endings(2, 10ms);
  net.alice.post_batch(net.bob.peer(), {.notify = true});
  net.alice.await_endings(3, 10ms);

  CHECK(net.alice.events_of(Kind::failed).at(0).cause == Cause::too_large);
  CHECK(net.alice.ended(Status::not_sent) == Numbers{2});
  CHECK(net.bob.numbers() == Numbers{1, 3});
}

TEST_CASE("an idle flow is retired at both ends, unnoticed", "[endings]") {
  Pair net{{.alice = {.mode = any_reliable_mode()}}};
  net.alice.post_batch(net.bob.peer(), {.size = kLarge});
  net.run_for(5min);

  for (const Actor* actor : {&net.alice, &net.bob}) {
    const Counters counters = actor->host.counters();
    CHECK(counters[Counter::peers_created] > 0);
    CHECK(counters[Counter::peers_retired] == counters[Counter::peers_created]);
  }
  const std::uint64_t frames = net.alice.host.counters()[Counter::frames_sent];
  net.run_for(5min);
  CHECK(net.alice.host.counters()[Counter::frames_sent] == frames);

  net.alice.post_batch(net.bob.peer(), {.size = kLarge});
  net.bob.await_messages(2);
  net.bob.post(net.bob.senders.front(), "a late reply");
  net.alice.await_messages(1);
  CHECK(net.bob.numbers() == one_to(2));
  CHECK(net.alice.events.empty());
  CHECK(net.bob.events.empty());
}

TEST_CASE("close drains under loss, and frees the port", "[close]") {
  Pair net{{.host = {.progress = GENERATE(Progress::dedicated, Progress::inlined)}}};
  net.faults().set_rates({.drop = 0.05});
  const Number count = fill(net.alice.endpoint, net.bob.peer(), 1000);
  net.alice.reading = false;

  CHECK(net.alice.endpoint.close() == Status::ok);

  net.run_for(1us);
  CHECK(net.bob.numbers() == one_to(count));
  CHECK(net.alice.endpoint.try_send(net.bob.peer(), as_bytes("late")) == Status::closed);
  CHECK(net.alice.endpoint.wait(1s) == Status::closed);
  CHECK_NOTHROW(net.alice.host.open({.port = kPort}));
}

TEST_CASE("an endpoint that goes out of scope delivers what it has sent", "[close]") {
  Story net;
  Actor bob{net.add_host()};

  REQUIRE(net.add_host().open().try_send(bob.peer(), as_bytes(numbered(1, kLarge))) == Status::ok);

  net.run_for(1us);
  CHECK(bob.numbers() == Numbers{1});
}

TEST_CASE("close gives up at its timeout on a peer that does not read", "[close]") {
  Pair net{{.bob = {.receive_budget = 2 * kLarge}}};
  net.bob.reading = false;
  net.alice.post_batch(net.bob.peer(), {.count = 200, .size = 1200, .notify = true});
  net.run_for(1ms);
  const Instant start = net.now();

  static_cast<void>(net.alice.close(5s));

  CHECK(net.now() - start == 5s);
  CHECK(sorted(net.alice.ended()) == one_to(200));
  CHECK(net.alice.events_of(Kind::failed).at(0).cause == Cause::closed);
  net.bob.reading = true;
  net.run_for(10ms);
  check_endings_are_true(net.alice, net.bob.numbers());
}

TEST_CASE("when both ends send 1,000 and close at once, each is delivered or reported", "[close]") {
  Pair net{{.world = {.seed = Seed{GENERATE(range(1U, 21U))}}}};
  net.faults().set_rates({.drop = 0.05});
  net.alice.post_batch(net.bob.peer(), {.count = 1000, .size = 200, .notify = true});
  net.bob.post_batch(net.alice.peer(), {.count = 1000, .size = 200, .notify = true});
  net.run_for(0ns);  // The engines take them from the rings.
  std::optional<Status> bobs_close;
  Alarm bob_closes{net.scheduler(), [&] { bobs_close = net.bob.close(); }};
  bob_closes.set(net.now());

  CHECK(net.alice.close() == Status::ok);

  CHECK(bobs_close == Status::ok);
  for (const auto& [from, to] : {std::pair{&net.alice, &net.bob}, {&net.bob, &net.alice}}) {
    CHECK(sorted(from->ended()) == one_to(1000));
    CHECK(to->numbers() == one_to(to->received.size()));
    check_endings_are_true(*from, to->numbers());
  }
}

}  // namespace
}  // namespace pollux::sim
