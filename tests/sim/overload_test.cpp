#include <algorithm>
#include <deque>

#include "tests/sim/story.hpp"

namespace pollux::sim {
namespace {

using Kind = Event::Kind;

std::vector<pmd::Packet> take_all(pmd::Pool& pool) {
  std::vector<pmd::Packet> taken;
  while (pmd::Packet packet = pool.allocate()) taken.push_back(std::move(packet));
  return taken;
}

TEST_CASE("many flows that wake together do not all probe a slow path", "[overload]") {
  constexpr std::size_t kFlows = 512;
  Story net;
  Host& home = net.add_host({.nic = {.cable = {.delay = 500us}}});
  Actor server{net.add_host()};
  std::vector<Endpoint> clients;
  while (clients.size() < kFlows) clients.push_back(home.open());
  const auto probes_of_a_round = [&] {
    const std::uint64_t before = home.counters()[Counter::probes_sent];
    for (Endpoint& client : clients) require_ok(client.try_send(server.peer(), as_bytes("hello")));
    // Long enough for each flow to give back what it has measured.
    net.run_for(500ms);
    return home.counters()[Counter::probes_sent] - before;
  };
  probes_of_a_round();

  // With a guess that is a tenth of this round trip, each would send eight.
  CHECK(probes_of_a_round() < kFlows);
  CHECK(server.received.size() == 2 * kFlows);
}

TEST_CASE("a peer that stops reading blocks sends to itself alone", "[overload]") {
  Pair net{{.bob = {.receive_budget = 4 * kLarge}}};
  Actor carol{net.add_host()};
  const std::size_t size = GENERATE(std::size_t{32}, std::size_t{1200}, kLarge);
  net.bob.reading = false;
  Number queued = 0;
  for (int round = 0; round < 20; ++round) {
    queued += fill(net.alice.endpoint, net.bob.peer(), size, queued + 1);
    net.run_for(1ms);
  }
  REQUIRE(fill(net.alice.endpoint, net.bob.peer(), size, queued + 1) == 0);
  CHECK(queued * size < 32 * kLarge);
  const Instant start = net.now();
  CHECK(net.alice.endpoint.send(net.bob.peer(), Bytes{}, {.timeout = 3s}) == Status::timed_out);
  CHECK(net.now() - start == 3s);

  net.alice.post_batch(carol.peer(), {.count = 100, .size = kLarge});
  carol.await_messages(100, 2ms);

  net.alice.events.clear();
  net.bob.reading = true;
  CHECK(net.alice.await_event(Kind::writable, 1ms).peer == net.bob.peer());
  net.bob.await_messages(queued);
  CHECK(net.bob.numbers() == one_to(queued));
}

TEST_CASE("an endpoint that stops reading does not starve its neighbour of mbufs", "[overload]") {
  Pair net{{.host = {.mbufs = 2048}}};
  Actor neighbour{net.bob.host, {}};
  net.bob.reading = false;
  net.alice.post_batch(net.bob.peer(), {.count = 8000, .size = 1400});
  net.run_for(100ms);

  net.alice.post_batch(neighbour.peer(), {.count = 4000, .size = 1400});
  neighbour.await_messages(4000, 100ms);

  net.bob.reading = true;
  net.bob.await_messages(8000);
  CHECK(net.bob.numbers() == one_to(8000));
}

TEST_CASE("two ends that both send without reading are told to poll", "[overload]") {
  const EndpointOptions small{.receive_budget = 4 * kLarge};
  Pair net{{.host = {.progress = GENERATE(Progress::dedicated, Progress::inlined)},
            .alice = small,
            .bob = small}};
  const std::size_t size = GENERATE(std::size_t{1200}, kLarge);
  const Number count = 64 * kLarge / size;
  net.alice.reading = net.bob.reading = false;
  net.bob.post_batch(net.alice.peer(), {.count = count, .size = size});

  Number sent = 0;
  Status status = Status::ok;
  while (sent < count && status == Status::ok) {
    status = net.alice.endpoint.send(net.bob.peer(), as_bytes(numbered(sent + 1, size)),
                                     {.timeout = 5s});
    if (status == Status::ok) ++sent;
  }

  CHECK(status == Status::must_poll);
  net.alice.reading = net.bob.reading = true;
  net.alice.await_messages(count);
  net.bob.await_messages(sent);
  CHECK(net.alice.numbers() == one_to(count));
  CHECK(net.bob.numbers() == one_to(sent));
}

TEST_CASE("a pool of 2,048 mbufs takes twice its capacity by pushing back", "[overload]") {
  Story net;
  Actor server{net.add_host({.mbufs = 2048})};
  server.reading = false;
  std::deque<Actor> clients;
  for (int i = 0; i < 8; ++i) {
    Actor& client = clients.emplace_back(net.add_host());
    client.post_batch(server.peer(), {.count = 512, .size = 1400, .notify = true});
    for (const Number number : one_to(512)) server.post(client.peer(), numbered(number, 1400));
  }
  net.faults().set_rates({.drop = 0.01});
  net.run_for(2 * kPeerTimeout);

  // It still has the mbufs to send, and to hear the answers.
  for (const Actor& client : clients) CHECK(client.numbers() == one_to(512));
  server.reading = true;
  for (Actor& client : clients) {
    client.await_endings(512);
    CHECK(client.ended(Status::ok) == one_to(512));
  }
  CHECK(server.received.size() == 4096);
}

TEST_CASE("a pool that runs dry mid-message delays the message and no more", "[overload]") {
  Pair net{{.host = {.mbufs = 1024}}};
  const bool at_sender = GENERATE(true, false);
  Host& starved = at_sender ? net.alice.host : net.bob.host;
  net.alice.post_batch(net.bob.peer(), {.count = 20, .size = kLarge});
  net.bob.await_messages(1);

  {
    std::vector<pmd::Packet> taken = take_all(starved.pool());
    net.run_for(200ms);
    CHECK(net.bob.received.size() < 20);
    CHECK((at_sender ? starved.counters()[Counter::pool_empty] : starved.nic().missed()) > 0);
  }
  net.bob.await_messages(20);

  CHECK(net.bob.numbers() == one_to(20));
  CHECK(net.alice.ended().empty());
}

TEST_CASE("a slow port with a short ring loses nothing", "[overload]") {
  Pair net{{.host = {.nic = {.cable = {.bits_per_second = 100'000'000}, .transmit_frames = 4}}}};

  net.alice.post_batch(net.bob.peer(), {.count = 20, .size = kLarge});
  net.bob.await_messages(20, 150ms);  // The bytes take 112 ms.

  CHECK(net.bob.numbers() == one_to(20));
  CHECK(net.alice.host.counters()[Counter::drop_link_stalled] == 0);
}

TEST_CASE("all holes on a 250 ms path with 10% loss are repaired together", "[loss]") {
  constexpr Duration kRoundTrip = 250ms;
  Pair net{{.world = {.seed = Seed{GENERATE(1U, 2U, 3U)}},
            .host = {.nic = {.cable = {.delay = kRoundTrip / 4}}, .peer_timeout = 10s}}};
  net.alice.post_batch(net.bob.peer(), {.count = 2000, .size = 1400});
  net.bob.await_messages(2000, 1min);
  const Instant start = net.now();

  net.faults().set_rates({.drop = 0.1});
  net.alice.post_batch(net.bob.peer(), {.count = 500, .size = 1400});
  net.bob.await_messages(2500, 1min);

  // One hole a round trip would take 50.
  CHECK((net.now() - start) / kRoundTrip <= 12);
  CHECK(net.alice.host.counters()[Counter::retransmits] >= 25);
  CHECK(net.bob.numbers() == one_to(2500));
}

TEST_CASE("10,000 peers each get an answer from one endpoint", "[many]") {
  Story net;
  Actor server{net.add_host()};
  server.on_message = [&](const Message& message) {
    server.post(message.peer(), std::string{as_text(message.bytes())});
  };
  std::vector<Endpoint> clients;
  for (int host = 0; host < 100; ++host) {
    Node node = net.add_host().node();
    for (int port = 0; port < 100; ++port) clients.push_back(node.open());
  }

  Number refused = 0;
  for (Number number = 1; number <= clients.size(); ++number) {
    const Status status = clients[number - 1].try_send(server.peer(), as_bytes(numbered(number)));
    if (status != Status::ok) ++refused;
  }
  server.await_messages(clients.size());
  net.run_for(1s);

  Numbers answers;
  for (Endpoint& client : clients) {
    client.poll(
        [&](const Message& reply) { answers.push_back(number_of(as_text(reply.bytes()))); });
  }
  CHECK(refused == 0);
  CHECK(answers == one_to(10'000));
  CHECK(server.events.empty());
}

}  // namespace
}  // namespace pollux::sim
