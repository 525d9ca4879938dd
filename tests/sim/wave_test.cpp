#include <algorithm>

#include "tests/sim/story.hpp"

namespace pollux::sim {
namespace {

/// Endpoints of one inline thread, each of which echoes a client of its own.
struct Hub : Story {
  static constexpr std::size_t kEndpoints = 8;

  Hub() {
    Host& others = add_host();
    for (std::size_t index = 0; index < kEndpoints; ++index) {
      endpoints.push_back(host.open());
      clients.emplace_back(others, EndpointOptions{});
    }
    for (int round = 0; round < 3; ++round) {
      ask();
      finish_round();
    }
  }

  /// Leaves a request from each client in the port.
  void ask() {
    ++rounds;
    for (std::size_t index = 0; index < kEndpoints; ++index)
      clients[index].post_batch(Peer{endpoints[index].address()}, {});
    run_for(20us);
  }

  std::size_t answer(Endpoint& endpoint) {
    return endpoint.poll([&](const Message& request) {
      run_for(handling);
      require_ok(endpoint.try_send(request.peer(), request.bytes()));
    });
  }

  /// Starts a round, and returns how many frames have left once `count` requests are answered.
  std::uint64_t sent_after_answering(std::size_t count) {
    // The second poll of an endpoint runs a turn, if the first did not.
    for (int poll = 0; poll < 2; ++poll) REQUIRE(answer(quiet) == 0);
    ask();
    REQUIRE(answer(quiet) == 0);
    before = host.counters()[Counter::frames_sent];
    for (Endpoint& endpoint : std::span{endpoints}.first(count)) REQUIRE(answer(endpoint) == 1);
    return sent();
  }
  [[nodiscard]] std::uint64_t sent() const {
    return host.counters()[Counter::frames_sent] - before;
  }

  void finish_round() {
    const auto is_served = [&](const Actor& client) { return client.received.size() == rounds; };
    for (int look = 0; look < 1000 && !std::ranges::all_of(clients, is_served); ++look) {
      for (Endpoint& endpoint : endpoints) answer(endpoint);
      run_for(5us);
    }
    for (const Actor& client : clients) REQUIRE(client.numbers() == one_to(rounds));
  }

  // Its engine runs only in the application's own calls.
  Host& host = add_host({.progress = Progress::inlined, .reaction = 100ms});
  Endpoint quiet = host.open();
  std::vector<Endpoint> endpoints;
  std::deque<Actor> clients;
  Duration handling{};
  Number rounds = 0;
  std::uint64_t before = 0;
};

TEST_CASE_METHOD(Hub, "the answers to a wave share a burst, which any of its ends sends",
                 "[messages]") {
  // The first leaves alone, to keep the peers busy.
  REQUIRE(sent_after_answering(5) == 1);

  SECTION("the last report") {
    for (Endpoint& endpoint : std::span{endpoints}.subspan(5)) answer(endpoint);
    CHECK(sent() == kEndpoints);
  }
  SECTION("a flush of any endpoint") {
    quiet.flush();
    CHECK(sent() == 5);
  }
  SECTION("a wait that returns at once") {
    REQUIRE(endpoints.back().wait(1s) == Status::ok);
    CHECK(sent() == 5);
  }
  SECTION("a poll that finds nothing") {
    answer(endpoints.front());
    CHECK(sent() == 5);
  }
  SECTION("the close of the endpoints that are unread") {
    for (Endpoint& endpoint : std::span{endpoints}.subspan(5)) require_ok(endpoint.close(0s));
    CHECK(sent() >= 5);
    run_for(20us);
    CHECK(clients[4].received.size() == rounds);
    return;
  }
  SECTION("a turn") {
    answer(quiet);
    CHECK(sent() == 5);
  }
  finish_round();
}

TEST_CASE_METHOD(Hub, "answers that come slowly do not wait for each other", "[messages]") {
  handling = 6us;

  CHECK(sent_after_answering(3) == 3);
  finish_round();
}

TEST_CASE_METHOD(Hub, "nor do those of an application that leaves reports unread", "[messages]") {
  REQUIRE(sent_after_answering(5) == 1);
  answer(quiet);
  finish_round();

  CHECK(sent_after_answering(5) == 5);
  finish_round();
}

TEST_CASE_METHOD(Hub, "nor, for a while, those of one that has kept some waiting", "[messages]") {
  REQUIRE(sent_after_answering(5) == 1);
  run_for(200us);
  for (Endpoint& endpoint : std::span{endpoints}.subspan(5)) answer(endpoint);
  finish_round();

  CHECK(sent_after_answering(5) == 5);
  finish_round();
  run_for(10ms);
  CHECK(sent_after_answering(5) == 1);
  finish_round();
}

TEST_CASE_METHOD(Hub, "one long wait among many short ones is forgiven", "[messages]") {
  for (int round = 0; round < 64; ++round) {
    REQUIRE(sent_after_answering(kEndpoints) == kEndpoints);
    finish_round();
  }
  const auto keep_waiting = [&] {
    REQUIRE(sent_after_answering(5) == 1);
    run_for(200us);
    for (Endpoint& endpoint : std::span{endpoints}.subspan(5)) answer(endpoint);
    finish_round();
  };

  keep_waiting();
  keep_waiting();

  CHECK(sent_after_answering(5) == 5);
  finish_round();
}

TEST_CASE("waves between many endpoints hold through faults", "[messages]") {
  constexpr std::size_t kPairs = 48;
  constexpr Number kExchanges = 40;
  Story net;
  const HostOptions options{.progress = Progress::inlined, .reaction = 300us};
  Host& left = net.add_host(options);
  Host& right = net.add_host(options);
  if (GENERATE(false, true)) net.faults().set_rates(kFaultMix);
  struct Lane {
    Endpoint client;
    Endpoint server;
    Numbers echoes;
  };
  const auto request = [](Lane& lane) {
    const Number number = lane.echoes.size() + 1;
    require_ok(lane.client.try_send(Peer{lane.server.address()},
                                    as_bytes(numbered(number, number % 7 == 0 ? 900 : 32))));
  };
  std::vector<Lane> lanes;
  lanes.reserve(kPairs);
  while (lanes.size() < kPairs) request(lanes.emplace_back(left.open(), right.open()));

  std::size_t done = 0;
  for (const Instant end = net.now() + 2s; done < kPairs && net.now() < end; net.run_for(10us)) {
    for (Lane& lane : lanes) {
      lane.server.poll([&](const Message& message) {
        require_ok(lane.server.try_send(message.peer(), message.bytes()));
      });
      lane.client.poll([&](const Message& echo) {
        lane.echoes.push_back(number_of(as_text(echo.bytes())));
        if (lane.echoes.size() < kExchanges) return request(lane);
        ++done;
      });
    }
  }

  for (const Lane& lane : lanes) CHECK(lane.echoes == one_to(kExchanges));
}

}  // namespace
}  // namespace pollux::sim
