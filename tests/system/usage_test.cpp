#include <catch2/catch.hpp>

#include <string>
#include <utility>

#include "programs.hpp"

namespace pollux::test {
namespace {

using Catch::Contains;

Command perf(std::string_view arguments) { return Command{POLLUX_PERF} + arguments; }

TEST_CASE("without a size, a table sweeps the sizes with percentiles", "[memif]") {
  const Ending ending = run(perf("--loopback --count 20"));

  CHECK(ending.status == 0);
  CHECK_THAT(ending.output,
             Contains("p99.9") && Contains("\n        0 ") && Contains("\n    65536 "));
}

TEST_CASE("--stats-period shows live rates at both ends", "[memif]") {
  const Memif link;
  PerfPair pair{link, {.server = "--stats-period 0.05", .client = "--stats-period 0.05"}};
  Process client{pair.client() + "--test stream --seconds 100"};

  CHECK_NOTHROW(client.await_match("] sent [1-9]*msgs/s"));
  CHECK_NOTHROW(pair.server().await_match("] received [1-9]*msgs/s"));
  pair.stop();
}

TEST_CASE("traffic runs while the prompt waits", "[memif]") {
  Process prompt{perf("--loopback --interactive --stats-period 0.05")};

  prompt.type("set size 64\nset test rpc\nset verify on\n\nstart\n");
  prompt.await("started rpc, ordered, window 128, verified, size 64");
  prompt.await("frames/s");
  prompt.wait_until("a first round trip", [&] {
    prompt.type("show stats\n");
    return prompt.output().contains("round trip: p50");
  });
  prompt.type("set size 3000\nstop\nhelp\nquit\nstart\n");
  const Ending ending = prompt.finish();

  CHECK(ending.status == 0);
  CHECK_THAT(ending.output, Contains("\n       64 ") && Contains("\n     3000 ") &&
                                Catch::EndsWith("stop and leave\n"));
}

TEST_CASE("the prompt ignores a byte order mark, line ends, letter case and spaces", "[memif]") {
  Process prompt{perf("--loopback --interactive")};

  prompt.type("\xEF\xBB\xBF  SET \t Size 64 \r\n\r\nSet Test RPC\r\nQuit\r\nhelp\r\n");
  const Ending ending = prompt.finish();

  CHECK(ending.status == 0);
  CHECK(ending.output == "latency, ordered, size 64\nrpc, ordered, window 128, size 64\n");
}

TEST_CASE("the prompt survives mistakes, and leaves at the end of its input", "[memif]") {
  Process prompt{perf("--loopback --interactive")};

  prompt.type("dance\nset size\nset size -1\nset colour red\nstop\nstart\nstart");
  const Ending ending = prompt.finish();

  CHECK(ending.status == 0);
  for (const char* answer :
       {"unknown command", "a name and a value", "'-1' is not a whole number",
        "no parameter 'colour'", "no test is running", "size 32", "running already", "delivered"}) {
    CHECK_THAT(ending.output, Contains(answer));
  }
}

TEST_CASE("the echo example returns a text", "[memif]") {
  const Memif link;
  Process server{link.command(ECHO_SERVER, End::server, "")};
  server.await(kLaunched);
  Command client = link.command(ECHO_CLIENT, End::client, "") + "--peer-timeout 30 192.0.2.1";
  client.emplace_back("hello, Pollux");

  const Ending ending = run(client);

  INFO(ending.errors << server.errors());
  CHECK(ending.status == 0);
  CHECK(ending.output == "hello, Pollux\n");
}

TEST_CASE("the echo example reports a server that is not there", "[memif]") {
  const Memif link;
  const Ending ending =
      run(link.command(ECHO_CLIENT, End::client, "") + "--peer-timeout 0.3 192.0.2.1 hello");

  CHECK(ending.status == 1);
  CHECK_THAT(ending.errors, Contains("192.0.2.1:7000"));
}

TEST_CASE("the examples exit 2 on wrong usage", "[memif]") {
  const auto [program, arguments, words] = GENERATE(table<std::string, std::string, std::string>({
      {ECHO_SERVER, "--mtu 10", "mtu"},
      {ECHO_SERVER, "--colour", "--colour"},
      {ECHO_CLIENT, "192.0.2.1", "a text"},
      {ECHO_CLIENT, "castor hello", "castor"},
      {KV_SERVER, "--colour", "--colour"},
      {KV_CLIENT, "", "address"},
  }));
  const Ending ending = run(Memif{}.command(program, End::client, "") + arguments);

  INFO(program << " " << arguments);
  CHECK(ending.status == 2);
  CHECK_THAT(ending.errors, Contains(words));
}

TEST_CASE("perf/compare sets Pollux beside the raw port", "[memif]") {
  const Ending ending =
      run(Command{PERF_COMPARE, "--build", BUILD_DIRECTORY} + "--only goodput --rounds 1");

  INFO(ending.errors);
  CHECK(ending.status == 0);
  CHECK_THAT(ending.output, Catch::Matches(R"([\s\S]*64 KiB.* Gb/s +raw .* Gb/s .*>= [\s\S]*)"));
}

TEST_CASE("its matrix gives each row's gap to the raw port", "[memif]") {
  const Ending ending = run(Command{PERF_COMPARE, "--build", BUILD_DIRECTORY} +
                            "--matrix first-message --rounds 1 --seconds 0.05");

  INFO(ending.errors);
  CHECK(ending.status == 0);
  CHECK_THAT(ending.output,
             Contains("gap") && Catch::Matches(R"([\s\S]*first.* us +raw .* us[\s\S]*)"));
}

TEST_CASE("--help shows the program's options and the engine's") {
  const Ending ending = run(perf("--help"));

  CHECK(ending.status == 0);
  CHECK_THAT(ending.output, Contains("--verify") && Contains("--progress"));
}

TEST_CASE("a wrong option or address gets one line, and exit status 2") {
  const auto [arguments, words] = GENERATE(table<std::string, std::string>({
      {"", "--loopback"},
      {"--loopback --serve", "one of"},
      {"--loopback --colour", "--colour"},
      {"--loopback --test dance", "latency"},
      {"--loopback --mode sorted", "ordered"},
      {"--loopback --size -1", "--size"},
      {"--loopback --size 1k", "--size"},
      {"--loopback --window 0", "--window"},
      {"--loopback --endpoints 99999", "--endpoints"},
      {"--loopback --seconds nan", "--seconds"},
      {"--loopback --seconds 1 --count 1", "--count"},
      {"--loopback --drop 2", "drop"},
      {"--loopback --mtu 10", "mtu"},
      {"--no-pci --vdev=net_ring0 -- --address 192.0.2.300/24 --serve", "192.0.2.300"},
      {"--no-pci --vdev=net_ring0 -- --address 192.0.2.2/24 --peer castor", "castor"},
      {"--no-pci --vdev=net_ring0 -- --serve", "address"},
      {"--no-pci --colour --vdev=net_ring0 -- --address 192.0.2.1/24 --serve", "--colour"},
  }));
  INFO(arguments);
  check_refusal(run(perf(arguments)), 2, words);
}

TEST_CASE("an unreliable message larger than a frame is wrong usage", "[memif]") {
  const Ending ending = run(perf("--loopback --mode unreliable --size 9000"));

  CHECK(ending.status == 2);
  CHECK_THAT(ending.errors, Contains("must fit one frame"));
}

TEST_CASE("a missing port gets one line that says how to add one") {
  check_refusal(run(perf("--no-pci -- --address 192.0.2.1/24 --serve")), 1, "--vdev");
}

TEST_CASE("too little memory gets one line that says what to raise") {
  check_refusal(run(server_command(Memif{}, {.eal = "--no-huge -m 2"})), 1, "-m");
}

}  // namespace
}  // namespace pollux::test
