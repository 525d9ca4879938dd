#include <catch2/catch.hpp>

#include <optional>
#include <string>

#include "programs.hpp"

namespace pollux::test {
namespace {

using namespace std::string_literals;

constexpr auto kLargeStream = "--test stream --size 1048576 --count 20 ";

void verify_remote_memory(PerfPair& pair, const std::string& mode) {
  for (const char* options : {"--test put --size 300001", "--test get --size 300001",
                              "--test fetch-add --window 8 --endpoints 2"}) {
    const Figures figures = pair.verify("--count 40 "s + options, mode);
    CHECK(figures.at("sent") == 40);
    CHECK(figures.at("rtt_p50_us") > 0);
    // Whatever the mode.
    check_delivery(figures, "ordered");
  }
}

TEST_CASE("put, get and fetch-add are exact, even from an unreliable endpoint", "[memif][bulk]") {
  const Memif link;
  PerfPair pair{link, {.client = "--progress dedicated"}};
  verify_remote_memory(pair, "unreliable");
  for (const char* test : {"put", "get"}) {
    pair.verify("--count 300 --sizes 0,1,7,1473 --test "s + test);
  }
  pair.stop();
}

TEST_CASE("a byte is copied once if placed, never if scattered, and once more with --copy",
          "[memif][bulk]") {
  const std::string progress = GENERATE("--progress inline", "--progress dedicated");
  const Memif link;
  PerfPair pair{link, {.server = progress, .client = progress}};
  const auto check_copies = [&](const std::string& options, double copies) {
    // Few enough to stay scattered even if the server reads none until all have come.
    const Figures figures = pair.verify("--test stream --size 262144 --count 4 " + options);
    INFO(progress << " " << options);
    const double extra =
        figures.at("bytes_copied") - copies * figures.at("delivered") * figures.at("size");
    CHECK(extra >= 0);
    // Nothing else is copied but a frame that is sent again, and only a busy machine causes those.
    CHECK(extra <= 1500 * figures.at("retransmits"));
  };
  check_copies("--receive scattered", 0);
  check_copies("--receive placed", 1);
  check_copies("--receive placed --copy", 2);
  // Control messages of several frames.
  check_copies("--receive scattered --endpoints 100", 0);
  pair.stop();
}

TEST_CASE("large messages in each reliable mode, and remote memory, survive a mix of faults",
          "[memif][bulk]") {
  const Memif link;
  PerfPair pair{link, {.server = kFaults, .client = kFaults}};
  for (const char* mode : {"ordered", "unordered", "at-least-once"}) {
    CHECK(pair.verify(kLargeStream, mode).at("retransmits") > 0);
  }
  pair.verify(kLargeStream + "--receive scattered"s);
  verify_remote_memory(pair, "ordered");
  pair.stop();
}

TEST_CASE("frames are jumbo only if both ends have --mtu 9000", "[memif][bulk]") {
  const auto [server, client, agreed] = GENERATE(table<const char*, const char*, double>(
      {{"9000", "9000", 9000}, {"9000", "1500", 1500}, {"1500", "9000", 1500}}));
  const Memif link;
  PerfPair pair{link, {.server = "--mtu "s + server, .client = "--mtu "s + client}};

  const Figures figures = pair.verify(kLargeStream);
  const double bytes_a_frame =
      figures.at("delivered") * figures.at("size") / figures.at("frames_sent");
  CHECK(bytes_a_frame < agreed);
  CHECK(bytes_a_frame > agreed / 3);
  pair.verify("--test rpc --size 8000 --count 200");
  pair.stop();
}

TEST_CASE("the key-value client carries on through its server's restart", "[memif][bulk]") {
  const Memif link;
  const Command server_command = link.command(KV_SERVER, End::server, "");
  std::optional<Process> server{server_command};
  server->await(kLaunched);
  Process client{link.command(KV_CLIENT, End::client, "") + "--peer-timeout 0.5 192.0.2.1"};
  const std::string small = "sixteen bytes ok";
  std::string large;
  while (large.size() < 4'000'000) large += std::to_string(large.size()) + " ";

  client.type("set large " + large + "\nset small " + small + "\nget large\nget small\n");
  client.await(small);
  server.reset();
  client.type("get small\n");
  client.await("failed");
  server.emplace(server_command);
  client.type("set large " + large + "\nget large\n");

  const Ending ending = client.finish();
  INFO(ending.errors << server->errors());
  CHECK(ending.status == 0);
  const bool as_expected = ending.output == "(stored)\n(stored)\n" + large + "\n" + small +
                                                "\n(missing)\n(stored)\n" + large + "\n";
  CHECK(as_expected);
}

}  // namespace
}  // namespace pollux::test
