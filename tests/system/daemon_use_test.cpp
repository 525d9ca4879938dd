#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <thread>

#include "daemon.hpp"
#include "programs.hpp"
#include "tests/support/skip.hpp"

namespace pollux::test {
namespace {

using Catch::Contains;

void verify_every_test(const Daemon& servers, const Daemon& clients, const std::string& peer) {
  Process server{servers.command(POLLUX_PERF) + "--serve"};
  server.await("serving at");
  const auto verify = [&](const std::string& options, const std::string& mode) {
    INFO(options << " --mode " << mode << "\n" << server.errors());
    check_delivery(figures_of(run(clients.command(POLLUX_PERF) + "--verify --json --peer" + peer +
                                  options + "--mode" + mode)),
                   mode);
  };
  for (const char* const test : {"latency", "rpc", "put", "get", "fetch-add", "multicast"})
    verify(std::string{"--count 100 --test "} + test, "ordered");
  for (const char* const test : {"stream", "put", "get", "multicast"})
    verify(std::string{"--count 8 --size 300001 --test "} + test, "ordered");
  for (const char* const mode : kModes) verify("--count 2000 --test stream", mode);
}

TEST_CASE("pollux-perf verifies every test through a daemon without a port", "[daemon]") {
  Daemon daemon;
  verify_every_test(daemon, daemon, "127.0.0.1");
  daemon.stop();
}

TEST_CASE("pollux-perf verifies every test between two daemons", "[daemon][memif]") {
  const Memif link;
  Daemon servers{link.command(POLLUXD, End::server, "") + "--peer-timeout 60"};
  Daemon clients{link.command(POLLUXD, End::client, "") + "--peer-timeout 60"};
  verify_every_test(servers, clients, "192.0.2.1");
  clients.stop();
  servers.stop();
}

TEST_CASE("the examples and cast run attached", "[daemon]") {
  Daemon daemon;
  const Node observer = daemon.attach();
  const auto await_port = [&](Process& server) {
    server.wait_until("a port", [&] { return !observer.survey().at(0).endpoints.empty(); });
  };

  SECTION("echo, by POLLUX_SOCKET") {
    Process server{daemon.command(ECHO_SERVER)};
    await_port(server);
    CHECK(run({"env", "POLLUX_SOCKET=" + daemon.socket(), ECHO_CLIENT, "127.0.0.1", "hi"}).output ==
          "hi\n");
  }
  SECTION("key and value") {
    Process server{daemon.command(KV_SERVER)};
    await_port(server);
    Process client{daemon.command(KV_CLIENT) + "127.0.0.1"};
    const std::string value(100'000, 'v');
    client.type("set key " + value + "\nget key\n");
    CHECK(client.finish().output == "(stored)\n" + value + "\n");
  }
  SECTION("publish and subscribe") {
    Process publisher{daemon.command(PUBLISHER)};
    Process subscriber{daemon.command(SUBSCRIBER) + "127.0.0.1"};
    subscriber.await("subscribed");
    publisher.type("news\n");
    CHECK(publisher.finish().status == 0);
    CHECK(subscriber.finish().output == "0: news\n");
  }
  SECTION("cast") {
    const Scratch scratch;
    const fs::path file = scratch.file("file", noise(3'000'001));
    const Command cast = daemon.command(POLLUX_TOOL) + "cast";
    Process sender{cast + "send --group files --receivers 1" + file.string()};
    const Ending received = run(cast + "receive --group files --owner 127.0.0.1 --into" +
                                scratch.folder("to").string());
    INFO(received.errors);
    REQUIRE(received.status == 0);
    CHECK(sender.finish().status == 0);
    CHECK(snapshot(scratch / "to/file") == snapshot(file));
  }
}

TEST_CASE("a program that only attaches loads nothing of DPDK's", "[daemon]") {
  const auto libraries_of = [](const char* program) { return run({"ldd", program}).output; };

  CHECK_THAT(libraries_of(POLLUXD), Contains("librte_"));
  CHECK_THAT(libraries_of(DAEMON_CLIENT), Contains("libpollux.so") && !Contains("librte_"));
}

TEST_CASE("a client is told that there is no daemon", "[daemon]") {
  const Scratch scratch;
  check_refusal(run({POLLUX_PERF, "--serve", "--socket", scratch / "socket"}), 1, "start it");
}

TEST_CASE("the socket's group may attach, and each user has its own ports", "[daemon]") {
  if (::geteuid() != 0) SKIP("becoming another user needs root");
  const Scratch scratch;
  const fs::path config = scratch.file(
      "my.toml", "socket-group = 4000\n[user.4001]\nfirst-port = 9000\nlast-port = 9009\n");
  Daemon daemon{portless_daemon() + "--config" + config.string()};
  const auto open = [&](const char* port_user_group) {
    return run(Command{DAEMON_CLIENT, daemon.socket(), "port-as"} + port_user_group);
  };

  CHECK(open("9000 4001 4000").status == 0);
  CHECK(open("0 4001 4000").status == 0);
  CHECK(open("8000 4002 4000").status == 0);
  check_refusal(open("8000 4001 4000"), 1, "outside this user's range, 9000 to 9009");
  check_refusal(open("9000 4001 4001"), 1, "join the group");
}

TEST_CASE("a quota or a port that is used up is named, and comes back", "[daemon]") {
  Daemon daemon{portless_daemon() + "--clients 2 --endpoints 2 --memory 64MiB"};
  const EndpointOptions small{.port = 7000, .receive_budget = kSmallestLimit};
  const auto quota = [](const std::string& name) {
    return Catch::Matches(".*quota of " + name + ".*raise it.*");
  };
  Node node = daemon.attach();
  Node other = daemon.attach();
  Endpoint endpoint = node.open(small);

  CHECK_THROWS_WITH(daemon.attach(), quota("clients"));
  CHECK_THROWS_WITH(other.open(small), Contains("7000") && Contains("in use"));
  CHECK_THROWS_WITH(other.open({.port = 80}), Contains("outside this user's range"));
  CHECK_THROWS_WITH(other.open({.receive_budget = std::size_t{1} << 30U}), quota("memory"));
  CHECK_THROWS_WITH(endpoint.allocate(std::size_t{64} << 20U), quota("memory"));
  CHECK(endpoint.allocate(4096).size() == 4096);
  const Sender second = endpoint.sender();
  CHECK_THROWS_WITH(endpoint.sender(), quota("endpoints"));
  CHECK_THROWS_WITH(other.create_group("one too many"), quota("endpoints"));

  REQUIRE(endpoint.close() == Status::ok);
  CHECK(other.open(small).address().port == small.port);
  daemon.stop();
}

TEST_CASE("the control plane sleeps while its clients make no calls", "[daemon]") {
  Daemon daemon;
  const Endpoint endpoint = daemon.attach().open();
  const std::string status = "/proc/" + std::to_string(daemon.process().id()) + "/status";
  const auto switches = [&] {
    const std::string text = content_of(status);
    return text.substr(text.find("voluntary_ctxt_switches"));
  };

  CHECK_NOTHROW(daemon.process().wait_until("a quiet while", [&] {
    const std::string before = switches();
    std::this_thread::sleep_for(std::chrono::milliseconds{250});
    return switches() == before;
  }));
}

TEST_CASE("a client works from user and PID namespaces of its own", "[daemon]") {
  const Command unshare = Command{"unshare"} + "--user --pid --fork --kill-child";
  if (run(unshare + "true").status != 0) SKIP("this user may not make namespaces");
  Daemon daemon;

  const Ending ending = run(unshare + DAEMON_CLIENT + daemon.socket() + "port 7000");

  INFO(ending.errors);
  CHECK(ending.status == 0);
}

TEST_CASE("a client loses nothing when its forked child exits", "[daemon]") {
  Daemon daemon;

  const Ending ending = run({DAEMON_CLIENT, daemon.socket(), "fork"});

  INFO(ending.errors);
  CHECK(ending.status == 0);
  CHECK_THAT(daemon.process().errors(), !Contains("detached"));
}

}  // namespace
}  // namespace pollux::test
