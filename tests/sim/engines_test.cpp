#include <deque>

#include "base/steering.hpp"
#include "engine/engine.hpp"
#include "tests/sim/bulk_story.hpp"
#include "tests/sim/group_story.hpp"

namespace pollux::sim {
namespace {

constexpr std::size_t kEngines = 4;

HostOptions steered(std::size_t queues) {
  return {
      .nic = {.queues = queues, .rules_for_engines = kEngines}, .mbufs = 8192, .engines = kEngines};
}

HostOptions hashed(std::size_t queues, std::uint64_t key = 1) {
  return {.nic = {.queues = queues, .hash_key = key}, .mbufs = 8192, .engines = kEngines};
}

HostOptions any_crew() {
  return GENERATE(steered(4), steered(3), hashed(4), hashed(4, 0xfeed), hashed(2), hashed(1));
}

std::uint16_t port_on(std::size_t engine) { return static_cast<std::uint16_t>(6400 + engine); }

std::deque<Actor> actor_on_each_engine(Host& host, EndpointOptions options = {}) {
  std::deque<Actor> actors;
  for (std::size_t engine = 0; engine < kEngines; ++engine) {
    options.port = port_on(engine);
    actors.emplace_back(host, options);
  }
  return actors;
}

TEST_CASE("an endpoint lives on its port's engine, and free ports take the engines in turn",
          "[engines]") {
  Story net;
  Node node = net.add_host(hashed(4)).node();
  std::vector<Endpoint> endpoints;
  for (std::size_t engine = 0; engine < kEngines; ++engine) {
    endpoints.push_back(node.open({.port = port_on(engine)}));
    endpoints.push_back(node.open());
    endpoints.push_back(node.open());
  }

  CHECK(node.addresses() == std::vector{parse_ipv4("192.0.2.1")});
  CHECK_THROWS_WITH(node.open({.port = port_on(3)}), Catch::Contains("is in use"));
  const std::vector<Survey> surveys = node.survey();
  REQUIRE(surveys.size() == kEngines);
  for (std::size_t engine = 0; engine < kEngines; ++engine) {
    CHECK(surveys[engine].endpoints.size() == 3);
    for (const Survey::Endpoint& endpoint : surveys[engine].endpoints)
      CHECK(engine_for(endpoint.port, kEngines) == engine);
  }
}

TEST_CASE("four engines keep every promise, wherever the NIC puts their frames", "[engines]") {
  const HostOptions options = any_crew();
  Story net;
  std::deque left = actor_on_each_engine(net.add_host(options));
  std::deque right = actor_on_each_engine(net.add_host(options));
  net.faults().set_rates(kFaultMix);
  for (std::size_t i = 0; i < kEngines; ++i) {
    for (const Actor::Batch& batch : {Actor::Batch{100, 700}, Actor::Batch{3, 100'000}}) {
      left[i].post_batch(right[(i + 1) % kEngines].peer(), batch);
      right[i].post_batch(left[(i + 2) % kEngines].peer(), batch);
    }
  }

  for (const std::deque<Actor>* side : {&left, &right}) {
    for (const Actor& actor : *side) {
      actor.await_messages(103);
      CHECK(actor.numbers() == one_to(103));
    }
  }
}

TEST_CASE("a frame is handed over only if it came to another engine's queue", "[engines]") {
  const bool has_rules = GENERATE(true, false);
  Story net;
  Host& host = net.add_host(has_rules ? steered(4) : hashed(4));
  std::deque readers = actor_on_each_engine(host);
  std::deque writers = actor_on_each_engine(net.add_host());
  const auto exchange = [&](Number count, Number total) {
    for (std::size_t i = 0; i < kEngines; ++i)
      writers[i].post_batch(readers[i].peer(), {count, 1400});
    for (const Actor& reader : readers) reader.await_messages(total);
  };
  // ARP is handed to all.
  exchange(1, 1);
  const std::uint64_t before = host.counters()[Counter::frames_handed_over];

  exchange(200, 201);

  const std::uint64_t handed = host.counters()[Counter::frames_handed_over] - before;
  CHECK((has_rules ? handed == 0 : handed >= 200));
  // So no flow was reordered.
  CHECK(writers[0].host.counters()[Counter::retransmits] == 0);
}

TEST_CASE("one engine answers ARP, and all learn from it", "[engines]") {
  Story net;
  Host& host = net.add_host(any_crew());
  std::deque ours = actor_on_each_engine(host);
  Actor other{net.add_host()};
  unsigned arp_frames = 0;
  const Filter count{net.faults(), [&](Frame& frame) {
                       if (!frame.is_udp()) ++arp_frames;
                       return Verdict::pass;
                     }};

  other.post_batch(ours[0].peer(), {});
  ours[0].await_messages(1);
  for (Actor& actor : ours) actor.post_batch(other.peer(), {});
  other.await_messages(kEngines);

  CHECK(arp_frames == 2);
}

TEST_CASE("endpoints on different engines of one node reach each other", "[engines]") {
  Story net;
  Host& host = net.add_host(GENERATE(steered(4), hashed(1)));
  std::deque actors = actor_on_each_engine(host);
  for (std::size_t i = 0; i < kEngines; ++i) {
    actors[i].post_batch(actors[(i + 1) % kEngines].peer(), {.count = 50});
    actors[i].post_batch(actors[(i + 1) % kEngines].peer(), {.size = kMiB});
  }

  for (const Actor& actor : actors) {
    actor.await_messages(51);
    CHECK(actor.numbers() == one_to(51));
  }
  CHECK(host.nic().output().statistics().bytes == 0);
}

TEST_CASE("an engine without a queue copies what it would lend, and frames count once",
          "[engines]") {
  const std::size_t engine = GENERATE(1U, 3U);
  Story net;
  HostOptions options = steered(2);
  options.nic.reach = Reach::mapped;
  Actor alice{net.add_host(options), {.port = port_on(engine)}};
  Actor bob{net.add_host()};
  const std::string text = numbered(1, kMiB);

  require_ok(alice.endpoint.try_send(bob.peer(), buffer_of(alice.endpoint, text), kFirst));
  alice.await_endings(1);
  net.run_for(1ms);

  CHECK(bob.numbers() == one_to(1));
  CHECK(copied_by(alice) == (engine == 1 ? 0 : kMiB));
  CHECK(alice.host.counters()[Counter::frames_sent] ==
        bob.host.counters()[Counter::frames_received]);
}

TEST_CASE("an engine shares its queue with a sibling when the link is full", "[engines]") {
  constexpr Number kMessages = 2000;
  // Windows share a long queue in the NIC. Without them, it is up to the engine that has the queue.
  const Mode mode = GENERATE(Mode::ordered, Mode::unreliable);
  Story net;
  HostOptions options = hashed(1);
  options.nic.cable.bits_per_second = 1'000'000'000;
  if (mode == Mode::unreliable) options.nic.transmit_frames = 4;
  std::deque writers = actor_on_each_engine(net.add_host(options), {.mode = mode});
  std::deque readers = actor_on_each_engine(net.add_host());
  for (const std::size_t i : {0U, 1U}) writers[i].post_batch(readers[i].peer(), {kMessages, 1400});

  REQUIRE(net.run_until(
      [&] { return readers[0].received.size() + readers[1].received.size() >= kMessages; }));

  CHECK(readers[0].received.size() >= kMessages / 4);
  CHECK(readers[1].received.size() >= kMessages / 4);
}

TEST_CASE("frames that find an engine's ring full are counted and sent again", "[engines]") {
  Story net;
  HostOptions options = hashed(4);
  options.mbufs = 4096;
  options.reaction = 200us;
  Actor reader{net.add_host(options)};
  Host& crowd = net.add_host();
  std::deque<Actor> writers;
  while (writers.size() < 40)
    writers.emplace_back(crowd, EndpointOptions{}).post_batch(reader.peer(), {50, 1400});

  reader.await_messages(2000);

  CHECK(reader.host.counters()[Counter::drop_hand_over] > 0);
  std::map<Peer, Numbers> from;
  for (std::size_t i = 0; i < reader.received.size(); ++i)
    from[reader.senders[i]].push_back(number_of(reader.received[i]));
  for (const auto& [peer, numbers] : from) CHECK(numbers == one_to(50));
}

TEST_CASE("applications that stop reading on every engine cannot drain the pool", "[engines]") {
  Story net;
  HostOptions options = hashed(4);
  options.mbufs = 4096;
  Host& host = net.add_host(options);
  std::deque readers = actor_on_each_engine(host, {.receive_budget = 64 * kMiB});
  std::deque writers = actor_on_each_engine(net.add_host());
  for (std::size_t i = 0; i < kEngines; ++i) {
    readers[i].reading = false;
    writers[i].post_batch(readers[i].peer(), {2000, 1400});
  }

  net.run_for(100ms);
  CHECK(host.pool().in_use() <= options.mbufs - kEngines * engine::kWorkingPackets);
  for (Actor& reader : readers) reader.reading = true;

  for (const Actor& reader : readers) reader.await_messages(2000);
  CHECK(host.nic().missed() == 0);
  CHECK(host.counters()[Counter::pool_empty] == 0);
}

TEST_CASE("a group's members live on the engine of the group port", "[engines][groups]") {
  HostOptions options = GENERATE(hashed(3), hashed(1));
  // With four, the group port would be on the first.
  options.engines = 3;
  Circle net{3, {.fanout = 1}, {}, options};
  net.join(net.members[1].host);
  for (GroupActor& member : net.members) member.post(5, 20'000);

  for (GroupActor& member : net.members) {
    for (const GroupActor& sender : net.members) {
      member.await_messages(sender, 5);
      CHECK(member.from[sender.group.self()] == one_to(5));
    }
  }
  static_assert(engine_for(kGroupPort, 3) == 1);
  CHECK(net.members[1].host.node().survey().at(1).endpoints.size() == 2);
}

}  // namespace
}  // namespace pollux::sim
