#include <array>
#include <catch2/catch.hpp>
#include <csignal>
#include <nlohmann/json.hpp>

#include "daemon.hpp"
#include "programs.hpp"
#include "telemetry.hpp"
#include "tests/support/scratch.hpp"

namespace pollux::test {
namespace {

using Catch::Contains;

/// Runs `program` with a port that leads only to itself.
Command on_a_ring(Command program) {
  return std::move(program) + "--no-pci --vdev=net_ring0 -- --address 192.0.2.1/24";
}

TEST_CASE("ping reaches an attached client's own daemon", "[tools]") {
  const Daemon daemon;
  const Ending ending =
      run(daemon.command(POLLUX_TOOL) + "ping 127.0.0.1 --count 3 --interval 0.001 --timeout 60");

  INFO(ending.errors);
  CHECK(ending.status == 0);
  CHECK_THAT(ending.output, Contains("32 bytes from 127.0.0.1:7: seq=3 time=") &&
                                Contains("3 sent, 3 received, 0% lost\nrtt min/avg/max/mdev = "));
}

TEST_CASE("ping fails when nothing answers, and refuses what it cannot send", "[tools]") {
  const Daemon daemon;
  const Command ping = daemon.command(POLLUX_TOOL) + "ping";
  const Ending ending = run(ping + "127.0.0.1:9 --count 2 --interval 0.001 --timeout 0.01");

  check_refusal(ending, 1, "nothing answers at 127.0.0.1:9");
  CHECK_THAT(ending.output, Contains("2 sent, 0 received, 100% lost") && !Contains("rtt"));
  check_refusal(run(ping + "castor"), 2, "castor");
  check_refusal(run(ping + "127.0.0.1 --count 0"), 2, "--count");
  check_refusal(run(ping + "127.0.0.1 --interval nan"), 2, "--interval");
  check_refusal(run(ping + "127.0.0.1 --size 9000"), 2, "one frame");
}

TEST_CASE("ping crosses a link until interrupted, and telemetry counts it", "[tools][memif]") {
  const Scratch scratch;
  const Memif network;
  Command command{"env", "RUNTIME_DIRECTORY=" + scratch.folder("run").string()};
  for (const std::string& word : network.command(ECHO_SERVER, End::server, "--telemetry")) {
    command.push_back(word);
  }
  Process server{command};
  server.await(kLaunched);
  const TelemetryClient telemetry{scratch / "run/dpdk/rte/dpdk_telemetry.v2"};
  CHECK(telemetry.ask("/pollux/engines") == nlohmann::json::array({"192.0.2.1"}));
  CHECK(telemetry.ask("/pollux/counters").at("frames_received") == 0);

  Process ping{network.command(POLLUX_TOOL, End::client, "") + "ping 192.0.2.1 --interval 0.01"};
  ping.await("bytes from 192.0.2.1:7");
  ping.signal(SIGINT);
  const Ending ending = ping.finish();

  CHECK(ending.status == 0);
  CHECK_THAT(ending.output, Contains("rtt min/avg/max/mdev"));
  const nlohmann::json counters = telemetry.ask("/pollux/counters,192.0.2.1");
  CHECK(counters.size() == kCounterCount);
  CHECK(counters.at("frames_received") > 0);
  CHECK(telemetry.ask("/pollux/counters,192.0.2.9").is_null());
}

TEST_CASE("stat shows a daemon's clients in each of its forms", "[tools]") {
  const Daemon daemon;
  Node node = daemon.attach();
  Endpoint endpoint = node.open({.port = 7000});
  REQUIRE(endpoint.send(Peer{endpoint.address()}, as_bytes("hello")) == Status::ok);
  REQUIRE(await_text(endpoint) == "hello");
  const auto stat = [&](std::string_view options) {
    const Ending ending = run(daemon.command(POLLUX_TOOL) + "stat" + options);
    INFO(ending.errors);
    CHECK(ending.status == 0);
    return ending.output;
  };

  const nlohmann::json engine = nlohmann::json::parse(stat("--json")).at("engines").at(0);
  CHECK(engine.at("address") == "127.0.0.1");
  CHECK(engine.at("port").is_null());
  CHECK(engine.at("counters").at("messages_sent") == 1);
  CHECK(engine.at("endpoints").at(0).at("process") == ::getpid());
  CHECK_THAT(stat("--prometheus"),
             Contains("pollux_messages_received_total{engine=\"127.0.0.1\",port=\"\"} 1\n"));
  CHECK_THAT(stat("--interval 0.01"), Contains("\n127.0.0.1:7000  ordered") && !Contains("\x1b"));
  check_refusal(run(daemon.command(POLLUX_TOOL) + "stat --json --prometheus"), 2, "--json");
}

TEST_CASE("the examples run attached", "[tools]") {
  const Daemon daemon;
  const Process server{daemon.command(ECHO_SERVER)};
  const Node node = daemon.attach();
  Process{{"cat"}}.wait_until("the server's port",
                              [&] { return !node.survey().front().endpoints.empty(); });

  CHECK(run(daemon.command(ECHO_CLIENT) + "127.0.0.1 hello").output == "hello\n");
}

TEST_CASE("a program is either attached or launched", "[tools]") {
  const Scratch scratch;
  const std::string socket = scratch / "none";
  const std::string flag = GENERATE("--address 192.0.2.1", "--mtu 9000", "--idle spin", "--drop 1");

  check_refusal(run(Command{ECHO_SERVER, "--socket", socket} + flag), 2,
                flag.substr(0, flag.find(' ')) + " is for an engine");
  check_refusal(run(on_a_ring({ECHO_SERVER}) + "--socket" + socket), 2, "drop one or the other");
}

TEST_CASE("an event loop makes progress with either kind of engine", "[idle][memif]") {
  const std::string options = GENERATE("--progress inline", "--progress dedicated");
  const Memif network;
  Process server{network.command(POLLUX_IDLE, End::server, "") + options + "--event-loop --serve"};
  server.await("serving");

  // The silences are long enough for every thread to fall asleep.
  const Figures figures = figures_of(run(network.command(POLLUX_IDLE, End::client, "") + options +
                                         "--event-loop --peer 192.0.2.1 --count 2 --silence 0.15"));
  CHECK(figures.at("rtt_max_us") > figures.at("delivery_max_us"));
}

}  // namespace
}  // namespace pollux::test
