#include <catch2/catch.hpp>

#include <fmt/format.h>

#include <array>

#include "namespace.hpp"
#include "programs.hpp"
#include "tests/support/skip.hpp"

namespace pollux::test {
namespace {

/// Two hosts, each with a `wire` to a Linux machine between them, whose ends are `left` and
/// `right`.
class Route : Pinned {
 public:
  explicit Route(std::string_view middle_set_up) {
    middle.must_run("ip -batch -",
                    fmt::format("link add name left up type veth peer name wire netns {}\n"
                                "link add name right up type veth peer name wire netns {}\n{}",
                                hosts[0].id(), hosts[1].id(), middle_set_up));
    for (const Namespace& host : hosts) host.must_run("ip link set dev wire up");
  }

  [[nodiscard]] Command server(std::string_view options = {}) const {
    return perf_at(hosts[0]) + "--serve --address 192.0.2.1/25" + options;
  }
  [[nodiscard]] Command client(std::string_view options) const {
    return perf_at(hosts[1]) + "--peer 192.0.2.1 --verify --json" + options;
  }
  /// The middle's bridge passes only what `match` does.
  void allow_only(std::string_view match) const {
    middle.must_run(
        "nft -f -",
        fmt::format(
            "table netdev only {{\nchain in {{\n"
            "type filter hook ingress devices = {{ left, right }} priority 0; policy drop;\n"
            "{} accept\n}}\n}}\n",
            match));
  }

  std::array<Namespace, 2> hosts;
  Namespace middle;

 private:
  [[nodiscard]] static Command perf_at(const Namespace& host) {
    return host.enter({POLLUX_PERF}) + "--no-pci --vdev=net_af_packet0,iface=wire --";
  }
};

constexpr auto kAsRouter =
    "address add 192.0.2.126/25 dev left\naddress add 192.0.2.254/25 dev right\n";
constexpr auto kAsSwitch =
    "link add name switch up type bridge\nlink set left master switch\nlink set right master "
    "switch\n";
constexpr auto kBehindRouter = "--address 192.0.2.129/25 --gateway 192.0.2.254 ";
constexpr auto kBesideServer = "--address 192.0.2.2/25 ";

Figures verified(const Command& client) {
  Figures figures = figures_of(run(client));
  check_delivery(figures, "ordered");
  return figures;
}

TEST_CASE("a Linux router carries messages and pings, and its small MTU is worked around",
          "[network]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Route route{kAsRouter};
  route.middle.must_run("sysctl -w net.ipv4.ip_forward=1");
  Process server{route.server("--gateway 192.0.2.126")};
  server.await("serving at");
  const Command client = route.client(kBehindRouter);

  CHECK(verified(client + "--test rpc --size 65536 --count 50").at("frames_sent") < 50 * 2 * 60);
  CHECK_THAT(route.middle.must_run("ping -c 2 -i 0.01 -s 1001 -p 5a -w 20 192.0.2.1"),
             Catch::Contains("1009 bytes from 192.0.2.1") && !Catch::Contains("wrong") &&
                 !Catch::Contains("BAD"));

  route.middle.must_run("ip route change 192.0.2.0/25 dev left mtu lock 1300");
  CHECK(verified(client + "--test stream --size 65536 --count 50").at("frames_sent") > 50 * 2 * 45);

  const Ending lost = run(route.client("--address 192.0.2.129/25"));
  CHECK(lost.status == 2);
  CHECK_THAT(lost.errors, Catch::Contains("--gateway"));
}

TEST_CASE("messages cross a switch that passes only one VLAN, or no IP", "[network]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const auto [options, match] = GENERATE(table<std::string, std::string>({
      {"--vlan 5", "vlan id 5"},
      {"--encapsulation ethernet --corrupt 0.01", "ether type { arp, 0x88b5 }"},
      {"--vlan 4094 --encapsulation ethernet", "vlan id 4094 vlan type { arp, 0x88b5 }"},
  }));
  INFO(options);
  const Route route{kAsSwitch};
  route.allow_only(match);
  Process server{route.server(options)};
  server.await("serving at");

  verified(route.client(kBesideServer + options) + "--test rpc --size 20000 --count 100");
}

TEST_CASE("a stream outlasts its link going down and its router's new MAC address", "[network]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Route route{kAsRouter};
  route.middle.must_run("sysctl -w net.ipv4.ip_forward=1");
  Process server{route.server("--gateway 192.0.2.126 --peer-timeout 30")};
  server.await("serving at");
  Process client{route.client(kBehindRouter) +
                 "--peer-timeout 30 --test stream --size 2000 --seconds 1 --stats-period 0.02"};
  client.await(kUnderWay);

  // Only a stream that has recovered from each can end well.
  route.hosts[1].must_run("ip link set dev wire down");
  route.middle.must_run("ip link set dev left address 02:00:00:00:07:01");
  route.middle.must_run("ip link set dev right address 02:00:00:00:07:02");
  route.hosts[1].must_run("ip link set dev wire up");

  check_delivery(figures_of(client.finish()), "ordered");
}

}  // namespace
}  // namespace pollux::test
