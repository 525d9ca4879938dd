#include <catch2/catch.hpp>
#include <string>
#include <vector>

#include "daemon.hpp"
#include "programs.hpp"
#include "rogue.hpp"
#include "workers.hpp"

namespace pollux::test {
namespace {

/// Four endpoints at each end, so that both engines have some.
constexpr std::array kOnBothEngines{
    "--endpoints 4 --count 400 --test rpc", "--endpoints 4 --count 16 --size 300001 --test stream",
    "--endpoints 4 --count 16 --size 100001 --test get", "--count 100 --test multicast"};

TEST_CASE("two launched engines share one port and one address", "[engines][memif]") {
  const Memif link;
  const std::string options = GENERATE(std::string{kFaults}, "--encapsulation ethernet --vlan 7");
  PerfPair pair{link, {.eal = with_workers(2), .server = options, .client = options}};

  CHECK_THAT(pair.server().errors(), Catch::Contains("with 2 engines"));
  for (const char* const test : kOnBothEngines) pair.verify(test);
  pair.stop();
}

TEST_CASE("two engines of a daemon serve another host's client", "[engines][daemon][memif]") {
  const Memif link;
  Daemon daemon{link.command(POLLUXD, End::server, with_workers(2)) + "--peer-timeout 60"};
  Process server{daemon.command(POLLUX_PERF) + "--serve"};
  server.await("serving at");

  for (const char* const test : kOnBothEngines) {
    INFO(test);
    check_delivery(figures_of(run(client_command(link) + "--verify --json" + test)), "ordered");
  }

  const std::vector<Survey> surveys = daemon.attach().survey();
  REQUIRE(surveys.size() == 2);
  for (const Survey& survey : surveys) {
    CHECK(survey.counters[Counter::messages_received] >= 200);
    CHECK(survey.counters[Counter::frames_handed_over] > 0);
  }
  daemon.stop();
}

Command portless_pair() {
  return Command{POLLUXD} + "--no-pci" + with_workers(2) + "-- --peer-timeout 60";
}

TEST_CASE("a daemon's clients are spread over its engines, and reach each other",
          "[engines][daemon]") {
  Daemon daemon{portless_pair()};
  Endpoint first = daemon.attach().open();
  Endpoint second = daemon.attach().open();
  const Node observer = daemon.attach();

  CHECK(observer.addresses().size() == 1);
  for (const Survey& survey : observer.survey()) CHECK(survey.endpoints.size() == 1);
  REQUIRE(first.send(Peer{second.address()}, as_bytes("hello")) == Status::ok);
  CHECK(await_text(second) == "hello");
  CHECK_THAT(run(daemon.command(POLLUX_TOOL) + "stat --interval 0.01").output,
             Catch::Contains("127.0.0.1#0") && Catch::Contains("127.0.0.1#1"));
  daemon.stop();
}

TEST_CASE("a user's quotas and ports hold across engines", "[engines][daemon]") {
  SECTION("endpoints") {
    const Daemon daemon{portless_pair() + "--endpoints 2"};
    Node node = daemon.attach();
    const std::array held{node.open(), node.open()};
    CHECK_THROWS_WITH(node.open(), Catch::Contains("endpoints"));
  }
  SECTION("a range in which one engine has no port") {
    const Daemon daemon{portless_pair() + "--first-port 7001 --last-port 7001"};
    Node node = daemon.attach();
    for (int time = 0; time < 2; ++time) CHECK(node.open().address().port == 7001);
  }
  SECTION("a port of the other engine") {
    const Daemon daemon{portless_pair()};
    const RawClient client{daemon.socket()};
    client.ask({.verb = channel::Verb::hello});
    client.ask({.verb = channel::Verb::arena});
    client.ask({.verb = channel::Verb::mapped, .port = 1});
    client.say({.verb = channel::Verb::open, .options = {.port = 7001}});
    CHECK_THAT(client.hear().text, Catch::Contains("on another engine"));
  }
}

}  // namespace
}  // namespace pollux::test
