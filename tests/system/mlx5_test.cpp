#include <catch2/catch.hpp>
#include <string>

#include "namespace.hpp"
#include "tests/support/skip.hpp"
#include "workers.hpp"

namespace pollux::test {
namespace {

constexpr auto kNodeOnCards =
    "--no-pci --no-huge -m 512 --vdev=net_null0 --vdev=net_null1 -- --address 192.0.2.1/24 "
    "--address 192.0.2.2/24 --progress dedicated --mbufs 8192 --peer-timeout 60 ";

/// Runs some of the tests in mlx5/ beside the kernel interfaces of two cards, and returns the log.
std::string check_on_cards(const std::string& tag, const std::string& node_arguments = "") {
  const Namespace host;
  host.must_run("ip -batch -", R"(
    link add name cx0 up type veth peer name cx0-card
    link add name cx1 up mtu 9000 type veth peer name cx1-card
    link set dev cx0-card up
    link set dev cx1-card up
    address add 192.0.2.100/24 dev cx0
  )");

  const Ending ending =
      run(host.enter({"env", "POLLUX_TEST_NODE=" + node_arguments, MLX5_TESTS, tag}));

  INFO(node_arguments << '\n' << ending.output << ending.errors);
  CHECK(ending.status == 0);
  CHECK_THAT(ending.output, Catch::Contains("All tests passed"));
  return ending.errors;
}

}  // namespace

TEST_CASE("a port shares an imitation of mlx5 with the kernel", "[mlx5]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  CHECK_THAT(check_on_cards("[port]"), Catch::Contains(" is up"));
}

TEST_CASE("verified traffic passes over an imitation of mlx5", "[mlx5]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const std::string options = GENERATE("", "--vlan 7", "--encapsulation ethernet", "--offload off");

  CHECK_THAT(check_on_cards("[traffic]", kNodeOnCards + options),
             Catch::Contains("driver mlx5_pci isolated from the kernel"));
}

TEST_CASE("rules steer to two engines on each imitation of mlx5", "[mlx5]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  CHECK_THAT(check_on_cards("[traffic]", with_workers(4) + " " + kNodeOnCards),
             Catch::Contains("2 queue pairs steered by rule"));
}

}  // namespace pollux::test
