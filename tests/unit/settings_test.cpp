#include <chrono>
#include <string>
#include <vector>

#include <catch2/catch.hpp>

#include <pollux/error.hpp>
#include <pollux/node.hpp>
#include <pollux/settings.hpp>

#include "runtime/checked_settings.hpp"
#include "tests/support/eal.hpp"

namespace pollux {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Words = std::vector<std::string>;

Settings parse(std::vector<const char*> words) {
  words.insert(words.begin(), "program");
  return Settings::parse(static_cast<int>(words.size()), words.data());
}

TEST_CASE("every flag reaches its field", "[settings]") {
  const Settings settings = parse({"-l",
                                   "0",
                                   "--no-pci",
                                   "--",
                                   "--address",
                                   "192.0.2.1/24,192.0.2.2",
                                   "--address=192.0.2.3/29",
                                   "--progress",
                                   "inline",
                                   "--idle",
                                   "spin",
                                   "--mtu",
                                   "576",
                                   "--peer-timeout",
                                   "0.25",
                                   "--mbufs",
                                   "2048",
                                   "--drop",
                                   "0.1",
                                   "--duplicate",
                                   "0.2",
                                   "--reorder",
                                   "0.3",
                                   "--corrupt",
                                   "1",
                                   "--address",
                                   "192.0.2.9"});

  CHECK(settings.eal == Words{"-l", "0", "--no-pci"});
  CHECK(settings.address == Words{"192.0.2.1/24", "192.0.2.2", "192.0.2.3/29", "192.0.2.9"});
  CHECK(settings.progress == Progress::inlined);
  CHECK(settings.idle == Idle::spin);
  CHECK(settings.mtu == 576);
  CHECK(settings.peer_timeout == 250ms);
  CHECK(settings.mbufs == 2048);
  CHECK(std::vector{settings.drop, settings.duplicate, settings.reorder, settings.corrupt} ==
        std::vector{0.1, 0.2, 0.3, 1.0});
  CHECK(settings.arguments.empty());
}

TEST_CASE("the program's own arguments are kept, in order", "[settings]") {
  const Settings settings = parse({"--no-pci", "--", "cast", "--size=64", "--address", "192.0.2.1",
                                   "file", "-vx", "--help", "--count", "-3", "--", "--mtu", "1"});

  CHECK(settings.address == Words{"192.0.2.1"});
  CHECK(settings.arguments ==
        Words{"cast", "--size=64", "file", "-vx", "--help", "--count", "-3", "--", "--mtu", "1"});
}

TEST_CASE("without a divider all arguments are options", "[settings]") {
  const Settings settings = parse({"--loopback", "--mtu", "1000"});

  CHECK(settings.eal.empty());
  CHECK(settings.mtu == 1000);
  CHECK(settings.arguments == Words{"--loopback"});
  CHECK(Settings::parse(0, nullptr).arguments.empty());
}

TEST_CASE("a wrong value gets one line that names its flag", "[settings]") {
  const auto [flag, value] = GENERATE(table<const char*, const char*>({
      {"--mtu", "575"},
      {"--mtu", "9001"},
      {"--mtu", "-1"},
      {"--mtu", "big"},
      {"--progress", "fast"},
      {"--idle", "1"},
      {"--vlan", "4095"},
      {"--vlan", "-1"},
      {"--encapsulation", "tcp"},
      {"--offload", "on"},
      {"--mbufs", "10"},
      {"--mbufs", "-1"},
      {"--peer-timeout", "0"},
      {"--peer-timeout", "1e300"},
      {"--peer-timeout", "nan"},
      {"--drop", "3"},
      {"--duplicate", "-0.1"},
      {"--reorder", "nan"},
      {"--corrupt", "5%"},
      {"--address", "192.0.2"},
      {"--address", "192.0.2.1/33"},
      {"--address", "192.0.2.1/"},
      {"--address", "192.0.2.0/24"},
      {"--address", "192.0.2.255"},
      {"--address", "224.0.0.1"},
      {"--address", "192.0.2.1:7000"},
      {"--address", "192.0.2.1,192.0.2.1/25"},
  }));
  CAPTURE(flag, value);

  CHECK_THROWS_AS(parse({flag, value}), UsageError);
  CHECK_THROWS_WITH(parse({flag, value}), Contains(flag) && !Contains("\n"));
  CHECK_THROWS_WITH(parse({flag}), Contains(flag));
}

TEST_CASE("a gateway serves the address whose network it is in", "[settings]") {
  const auto subnets = runtime::check_values(
      parse({"--address", "192.0.2.1/25,192.0.2.129/25", "--gateway", "192.0.2.254"}));
  CHECK(subnets[0].gateway == Ipv4::any);
  CHECK(subnets[1].gateway == parse_ipv4("192.0.2.254"));

  for (const char* wrong :
       {"router", "192.0.2.1", "192.0.2.127", "192.0.2.254", "192.0.2.2,192.0.2.3"}) {
    CAPTURE(wrong);
    CHECK_THROWS_WITH(parse({"--address", "192.0.2.1/25", "--gateway", wrong}),
                      Contains("--gateway"));
  }
}

TEST_CASE("an address has a prefix of 24 unless it says otherwise", "[settings]") {
  CHECK(runtime::parse_subnet("192.0.2.1").prefix_length == 24);
  CHECK(runtime::parse_subnet("192.0.2.0/31").prefix_length == 31);
  CHECK(runtime::parse_subnet("192.0.2.7/16").host == Ipv4{0xc0000207});
}

TEST_CASE("launch checks settings that were filled in by hand", "[settings]") {
  CHECK_THROWS_WITH(Node::launch({.address = {"192.0.2.1"}}), Contains("--vdev net_memif0"));
  CHECK_THROWS_WITH(Node::launch({.eal = {"--no-pci"}}), Contains("--address"));
  CHECK_THROWS_WITH(Node::launch({.eal = {"--no-pci"}, .address = {"192.0.2.1"}, .mtu = 0}),
                    Contains("--mtu"));
}

TEST_CASE("a process cannot launch after DPDK has started", "[settings]") {
  test::start_eal();
  CHECK_THROWS_WITH(Node::launch({.eal = {"--no-pci"}, .address = {"192.0.2.1"}}),
                    Contains("only once"));
}

TEST_CASE("the help names every flag", "[settings]") {
  const char* flag = GENERATE("--address", "--progress", "--idle", "--mtu", "--peer-timeout",
                              "--mbufs", "--drop", "--duplicate", "--reorder", "--corrupt");
  CHECK_THAT(Settings::help(), Contains(flag));
}

}  // namespace
}  // namespace pollux
