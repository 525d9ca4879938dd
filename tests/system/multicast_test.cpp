#include <catch2/catch.hpp>

#include <csignal>
#include <deque>
#include <string>

#include "bridge.hpp"
#include "programs.hpp"
#include "tests/support/skip.hpp"

namespace pollux::test {
namespace {

using namespace std::string_literals;
using Catch::Contains;

constexpr auto kMulticast = "--test multicast ";

void check_run(const Figures& figures, double count) {
  CHECK(figures.at("sent") == count);
  CHECK(figures.at("rtt_p50_us") > 0);
  CHECK(figures.at("rtt_p999_us") >= figures.at("rtt_p50_us"));
}

TEST_CASE("a multicast of any size arrives whole and in order", "[memif][multicast]") {
  const std::string progress = GENERATE("--progress inline", "--progress dedicated");
  const Memif link;
  PerfPair pair{link, {.server = progress, .client = progress}};
  for (const char* options :
       {"--sizes 0,1,32,1473,300001", "--sizes 32,5000 --order total --own-messages",
        "--size 5000 --copy --fanout 1 --endpoints 3 --window 5"}) {
    check_run(pair.verify(kMulticast + "--count 200 "s + options), 200);
  }
  pair.stop();
}

TEST_CASE("a multicast needs no second process with --loopback", "[memif][multicast]") {
  const Figures figures = figures_of(
      run(Command{POLLUX_PERF} + "--loopback --verify --json --count 1000" + kMulticast));
  check_delivery(figures, "ordered");
  check_run(figures, 1000);
}

TEST_CASE("a multicast survives a mix of faults", "[memif][multicast]") {
  const Memif link;
  PerfPair pair{link, {.server = kFaults, .client = kFaults}};
  for (const char* options : {"--size 32 --count 100000", "--size 1048576 --count 4",
                              "--size 3000 --count 500 --order total --own-messages"}) {
    // Each run is of a thousand frames or more, so some are certain to be dropped.
    CHECK(pair.verify(kMulticast + std::string{options}).at("retransmits") > 0);
  }
  pair.stop();
}

TEST_CASE("three servers all get a multicast, through relays and 1% loss", "[veth][multicast]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Bridge bridge{4};
  bridge.drop(1);
  std::deque<Process> servers;
  Command client = bridge.command({POLLUX_PERF}, 4) + kMulticast + "--verify --json";
  for (std::size_t host = 1; host <= 3; ++host) {
    servers.emplace_back(bridge.command({POLLUX_PERF}, host) + "--serve").await("serving at");
    client = client + ("--peer 192.0.2." + std::to_string(host));
  }

  for (const char* options : {"--fanout 1", "--fanout 2 --order total"}) {
    INFO(options);
    const Figures figures = figures_of(run(client + "--size 100000 --count 10" + options));
    check_delivery(figures, "ordered");
    check_run(figures, 10);
    CHECK(figures.at("servers") == 3);
    // Each server's account is in the sum: it placed every byte.
    CHECK(figures.at("bytes_copied") >= 3 * 10 * 100000);
  }
  CHECK(bridge.frames_dropped() > 0);
}

TEST_CASE("a server outlives a killed sender, and a sender notices a killed server",
          "[memif][multicast]") {
  const Memif link;
  PerfPair pair{link};
  {
    Process killed{pair.client() + kMulticast + kEndless};
    killed.await(kUnderWay);
  }
  check_run(pair.verify(kMulticast + "--count 200"s), 200);
  pair.server().await("ends early");

  Process client{pair.client() + kMulticast + kEndless};
  client.await(kUnderWay);
  pair.server().signal(SIGKILL);
  const Ending ending = client.finish();
  CHECK(ending.status == 1);
  CHECK_THAT(ending.errors, Contains("lost the server") && Contains("192.0.2.1"));
}

TEST_CASE("options that do not fit a multicast get one line", "[multicast]") {
  const auto [arguments, words] = GENERATE(table<std::string, std::string>({
      {"--loopback --test multicast --fanout 0", "--fanout"},
      {"--loopback --test multicast --fanout 17", "--fanout"},
      {"--loopback --test multicast --order causal", "total"},
      {"--loopback --test multicast --mode unreliable", "--mode ordered"},
      {"--loopback --test multicast --receive scattered", "--receive placed"},
      {"--test stream --peer 192.0.2.1 --peer 192.0.2.3", "--test multicast"},
      {"--test multicast --peer 192.0.2.1 --peer 192.0.2.1:7470", "repeated"},
  }));
  INFO(arguments);
  check_refusal(run(Command{POLLUX_PERF} + arguments), 2, words);
}

TEST_CASE("a late subscriber gets all that is published after it has joined",
          "[memif][multicast]") {
  const Memif link;
  Process publisher{link.command(PUBLISHER, End::server, "")};
  publisher.type("early\nstill early\n");
  publisher.await("sent still early");

  Process subscriber{link.command(SUBSCRIBER, End::client, "") + "192.0.2.1"};
  subscriber.await("subscribed");
  publisher.type("news\nmore news\n");

  const Ending published = publisher.finish();
  const Ending received = subscriber.finish();
  INFO(published.errors << received.errors);
  CHECK(published.status == 0);
  CHECK(received.status == 0);
  CHECK(received.output == "2: news\n3: more news\n");
}

}  // namespace
}  // namespace pollux::test
