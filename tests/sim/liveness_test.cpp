#include <algorithm>
#include <optional>

#include "tests/sim/story.hpp"

namespace pollux::sim {
namespace {

using Kind = Event::Kind;
using Texts = std::vector<std::string>;

/// Kills the actor's host, and starts another actor at the same address.
void restart(std::optional<Actor>& actor) {
  Host& host = actor->host;
  host.kill();
  actor.reset();
  host.restart();
  actor.emplace(host);
}

void check_nobody_was_given_up(const Pair& net) {
  for (const Actor* actor : {&net.alice, &net.bob}) {
    CHECK(actor->events_of(Kind::peer_dead).empty());
    CHECK(actor->events_of(Kind::failed).empty());
  }
}

TEST_CASE("a sender that paces slowly is not given up in mid-message", "[liveness]") {
  // On a long path, a window far below one frame leaves gaps that outlast Bob's patience.
  constexpr Duration kLongGap = 2 * kPeerTimeout;
  Story net;
  Actor alice{net.add_host({.nic = {.cable = {.delay = 50ms}}, .peer_timeout = 10min})};
  Actor bob{net.add_host()};
  std::size_t data_frames = 0;
  Instant last_data = net.now();
  Duration longest_gap{};
  // Once the message has begun, its frames are lost until the window has shrunk that far.
  const auto judge = [&](const Frame& frame) {
    if (frame.bytes.size() < 200) return Verdict::pass;
    longest_gap = std::max(longest_gap, net.now() - last_data);
    last_data = net.now();
    return ++data_frames > 4 && longest_gap < kLongGap ? Verdict::drop : Verdict::pass;
  };
  const Filter lose{net.faults(), judge};

  alice.post_batch(bob.peer(), {.size = kLarge});

  REQUIRE(net.run_until([&] { return longest_gap >= kLongGap; }, 5min));
  REQUIRE(bob.received.empty());
  bob.await_messages(1, 10min);
  CHECK(alice.events_of(Kind::failed).empty());
}

TEST_CASE("64 sends to a peer that dies each end once, on time", "[liveness]") {
  Pair net{{.alice = {.mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once)}}};
  net.introduce();
  net.alice.post_batch(net.bob.peer(),
                       {.count = 64, .size = GENERATE(1200U, 4000U), .notify = true});
  net.bob.await_messages(1);

  net.bob.host.kill();
  const Instant death = net.now();
  const Event dead = net.alice.await_event(Kind::peer_dead);

  CHECK(net.now() - death >= kPeerTimeout * 9 / 10);
  CHECK(net.now() - death <= kPeerTimeout * 11 / 10);
  CHECK(dead.cause == Cause::peer_silent);
  net.run_for(3 * kPeerTimeout);
  CHECK(net.alice.events_of(Kind::peer_dead).size() == 1);
  CHECK(sorted(net.alice.ended()) == one_to(64));
  CHECK(!net.alice.ended(Status::outcome_unknown).empty());
  check_endings_are_true(net.alice, net.bob.numbers());
}

TEST_CASE("a long partition leaves no silent gap, and the address works after it", "[liveness]") {
  Pair net{{.world = {.seed = Seed{GENERATE(1U, 2U, 3U)}}}};
  net.faults().set_rates(kFaultMix);
  net.alice.post_batch(net.bob.peer(), {.count = 200, .size = 1200, .notify = true});
  net.bob.await_messages(50);

  net.partition({&net.alice.host});
  net.run_for(2 * kPeerTimeout);
  CHECK(sorted(net.alice.ended()) == one_to(200));
  Numbers expected = one_to(net.bob.received.size());
  net.heal();
  net.alice.post_batch(net.bob.peer(), {.count = 100, .notify = true});
  net.bob.post_batch(net.alice.peer(), {.count = 100});
  net.alice.await_endings(300, 1s);
  net.alice.await_messages(100, 1s);

  for (const Number number : one_to(100)) expected.push_back(200 + number);
  CHECK(net.bob.numbers() == expected);
  CHECK(net.alice.numbers() == one_to(100));
  check_endings_are_true(net.alice, net.bob.numbers());
}

TEST_CASE("a partition shorter than the timeout costs nothing but time", "[liveness]") {
  Pair net;
  net.alice.post_batch(net.bob.peer(), {.count = 50, .size = kLarge});
  net.bob.await_messages(10);

  net.faults().drop_all_for(kPeerTimeout * 3 / 4);
  net.bob.await_messages(50);

  CHECK(net.bob.numbers() == one_to(50));
  check_nobody_was_given_up(net);
}

TEST_CASE("a receiver that reads nothing for a minute is not dead", "[liveness]") {
  Pair net{{.alice = {.mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once)},
            .bob = {.receive_budget = 4 * kLarge}}};
  net.bob.reading = false;
  net.alice.post_batch(net.bob.peer(),
                       {.count = 500, .size = GENERATE(1200U, 10'000U), .notify = true});

  net.run_for(1min);
  CHECK(net.alice.ended().size() < 500);
  CHECK(net.alice.host.counters()[Counter::probes_sent] < 1000);
  net.bob.reading = true;
  net.alice.await_endings(500, 1s);

  CHECK(distinct(net.bob.numbers()) == one_to(500));
  check_nobody_was_given_up(net);
}

TEST_CASE("time for which we ourselves were stopped does not count against a peer", "[liveness]") {
  Pair net;
  net.introduce();
  REQUIRE(net.alice.endpoint.watch(net.bob.peer()) == Status::ok);
  net.faults().drop_all_for(1ms);
  net.alice.post_batch(net.bob.peer(), {.count = 10});
  net.run_for(500us);

  net.alice.host.pause();
  net.run_for(GENERATE(3s, 20s));
  net.alice.host.resume();
  net.run_for(2 * kPeerTimeout);

  CHECK(net.bob.numbers() == one_to(10));
  check_nobody_was_given_up(net);
}

TEST_CASE("a host stopped until its peer has forgotten it is told so, and starts afresh",
          "[liveness]") {
  Pair net;
  net.introduce();
  net.faults().drop_all_for(1ms);
  net.alice.post_batch(net.bob.peer(), {.count = 10});
  net.run_for(500us);

  net.alice.host.pause();
  net.run_for(1min);
  net.alice.host.resume();

  CHECK(net.alice.await_event(Kind::failed, 1ms).cause == Cause::flow_dropped);
  CHECK(net.alice.ended() == one_to(10));
  net.alice.post_batch(net.bob.peer(), {.count = 1});
  net.bob.await_messages(1, 1ms);
  CHECK(net.bob.numbers() == Numbers{11});
}

TEST_CASE("a watched peer is reported once when it dies, and an unwatched one never",
          "[liveness]") {
  Pair net;
  REQUIRE(net.alice.endpoint.watch(net.bob.peer()) == Status::ok);
  net.faults().set_rates({.drop = 0.05});
  net.run_for(1min);
  CHECK(net.alice.events.empty());

  SECTION("watched") {
    net.bob.host.kill();
    const Event dead = net.alice.await_event(Kind::peer_dead, kPeerTimeout * 11 / 10);
    CHECK(dead.peer.address() == net.bob.peer().address());
    net.run_for(1min);
    CHECK(net.alice.events.size() == 1);
  }
  SECTION("closed") {
    net.faults().set_rates({});
    CHECK(net.bob.close() == Status::ok);
    CHECK(net.alice.await_event(Kind::peer_dead, 1ms).cause == Cause::peer_closed);
  }
  SECTION("unwatched") {
    REQUIRE(net.alice.endpoint.unwatch(net.bob.peer()) == Status::ok);
    net.bob.host.kill();
    net.run_for(1min);
    CHECK(net.alice.events.empty());
  }
}

TEST_CASE("a receiver gets peer_reset between two incarnations", "[restart]") {
  Story net;
  Actor bob{net.add_host()};
  std::optional<Actor> alice{std::in_place, net.add_host()};
  std::size_t received_before_reset = 0;
  bob.on_event = [&](const Event& event) {
    if (event.kind == Kind::peer_reset) received_before_reset = bob.received.size();
  };
  alice->post(bob.peer(), "old");
  bob.await_messages(1);

  restart(alice);
  alice->post(bob.peer(), "new");
  bob.await_messages(2, 1ms);

  CHECK(bob.received == Texts{"old", "new"});
  REQUIRE(bob.events_of(Kind::peer_reset).size() == 1);
  CHECK(received_before_reset == 1);
  CHECK(bob.events_of(Kind::peer_reset).front().peer == bob.senders.back());
  CHECK(bob.senders.front() != bob.senders.back());
}

TEST_CASE("a reply never reaches whoever took the client's port", "[restart]") {
  Story net;
  const Mode mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once, Mode::unreliable);
  CAPTURE(mode);
  Actor server{net.add_host(), {.mode = mode}};
  std::optional<Actor> client{std::in_place, net.add_host()};
  client->post(server.peer(), "request");
  server.await_messages(1);

  if (GENERATE(false, true)) {
    restart(client);
  } else {
    client.emplace(client->host);
  }
  server.post_batch(server.senders.front(), {.notify = mode != Mode::unreliable});
  net.run_for(2 * kPeerTimeout);

  CHECK(client->received.empty());
  CHECK(server.ended(Status::ok).empty());
  CHECK(server.ended().size() == (mode == Mode::unreliable ? 0 : 1));
  server.post(client->peer(), "to the address");
  client->await_messages(1, 1ms);
}

/// Keeps back one in 40 of the frames that carry data, up to 50.
class Hoarder {
 public:
  explicit Hoarder(World& world) : world_{world} {}

  void release() {
    CHECK(held_.size() == kHeld);
    for (const Frame& frame : held_) world_.network().inject(frame);
  }

 private:
  static constexpr std::size_t kHeld = 50;

  World& world_;
  std::vector<Frame> held_;
  std::size_t seen_ = 0;
  Filter filter_{world_.faults(), [this](const Frame& frame) {
                   if (frame.bytes.size() < 1000 || ++seen_ % 40 != 0 || held_.size() == kHeld) {
                     return Verdict::pass;
                   }
                   held_.push_back(frame);
                   return Verdict::drop;
                 }};
};

/// Runs until about half of a large message has reached `host`.
void run_half_a_message(World& world, Host& host) {
  const LineStatistics& arriving = host.nic().switch_port().output.statistics();
  const std::uint64_t half = arriving.bytes + kLarge / 2;
  REQUIRE(world.run_until([&] { return arriving.bytes >= half; }));
}

TEST_CASE("a sender killed mid-message 100 times leaves no splice and nothing stale", "[restart]") {
  Story net;
  Actor bob{net.add_host()};
  std::optional<Actor> alice{std::in_place, net.add_host()};
  Hoarder hoarder{net};

  for (const Number life : one_to(100)) {
    alice->post(bob.peer(), numbered(life, kLarge));
    bob.await_messages(life, 100ms);
    alice->post(bob.peer(), numbered(1000 + life, 8 * kLarge));
    run_half_a_message(net, bob.host);
    restart(alice);
  }
  alice->post(bob.peer(), numbered(101, kLarge));
  bob.await_messages(101, 100ms);
  hoarder.release();
  alice->post(bob.peer(), numbered(102, kLarge));
  net.run_for(2 * kPeerTimeout);

  CHECK(bob.numbers() == one_to(102));
  CHECK(bob.events_of(Kind::peer_reset).size() == 100);
}

TEST_CASE("a receiver killed mid-message 100 times gets only whole, new messages", "[restart]") {
  Story net;
  Actor alice{net.add_host()};
  std::optional<Actor> bob{std::in_place, net.add_host()};
  Hoarder hoarder{net};

  for (const Number life : one_to(100)) {
    alice.post_batch(bob->peer(), {.size = kLarge, .notify = true});
    alice.await_endings(2 * life - 1, 100ms);
    REQUIRE(bob->numbers() == Numbers{2 * life - 1});
    alice.post_batch(bob->peer(), {.size = kLarge, .notify = true});
    run_half_a_message(net, bob->host);
    restart(bob);
    alice.await_endings(2 * life, 100ms);
  }
  alice.post_batch(bob->peer(), {.size = kLarge});
  bob->await_messages(1, 100ms);
  hoarder.release();
  alice.post_batch(bob->peer(), {.size = kLarge});
  net.run_for(2 * kPeerTimeout);

  CHECK(bob->numbers() == Numbers{201, 202});
  CHECK(alice.ended(Status::ok).size() == 100);
  CHECK(alice.ended() == one_to(200));
}

}  // namespace
}  // namespace pollux::sim
