#include <catch2/catch.hpp>
#include <csignal>
#include <optional>
#include <string>

#include "programs.hpp"
#include "tests/support/scratch.hpp"

namespace pollux::test {
namespace {

/// Runs some of the tests in interfaces/ on a node that is launched in each way, and attached.
void check_in_every_way(const std::string& tag) {
  const std::string way = GENERATE("dedicated", "inline", "attached");
  std::string arguments =
      "--no-pci --vdev=net_ring0 -- --address 192.0.2.1/24 --peer-timeout 60 --progress " + way;
  const Scratch scratch;
  std::optional<Process> daemon;
  if (way == "attached") {
    arguments = "--socket " + (scratch / "socket").string();
    daemon.emplace(Command{POLLUXD} + "--no-pci -- --peer-timeout 60" + arguments);
    daemon->await("ready at");
  }

  const Ending ending = run({"env", "POLLUX_TEST_NODE=" + arguments, INTERFACE_TESTS, tag});

  INFO(way << '\n' << ending.output << ending.errors);
  CHECK(ending.status == 0);
  CHECK_THAT(ending.output, Catch::Contains("All tests passed"));
}

}  // namespace

TEST_CASE("no wake-up is lost, in any way to run") { check_in_every_way("[waking]"); }

TEST_CASE("the Asio adapter works in every way to run") { check_in_every_way("[asio]"); }

TEST_CASE("the C API works in every way to run") { check_in_every_way("[c]"); }

TEST_CASE("the libfabric API works launched and attached", "[fabric]") {
  const Ending ending = run({FABRIC_TESTS});

  INFO(ending.output << ending.errors);
  CHECK(ending.status == 0);
  CHECK_THAT(ending.output, Catch::Contains("All tests passed"));
}

TEST_CASE("the Asio example echoes to the C example", "[memif]") {
  const Memif link;
  Process server{link.command(ASIO_ECHO_SERVER, End::server, "")};
  server.await(kLaunched);

  const Ending ending =
      run(link.command(C_ECHO_CLIENT, End::client, "") + "--peer-timeout 30 192.0.2.1 hello");
  server.signal(SIGTERM);

  INFO(ending.errors << server.errors());
  CHECK(ending.status == 0);
  CHECK(ending.output == "hello\n");
  CHECK(server.finish().status == 0);
}

TEST_CASE("the C example tells a failure from wrong usage") {
  const Scratch scratch;
  const std::string socket = scratch / "absent";
  check_refusal(run({C_ECHO_CLIENT, "--socket", socket, "127.0.0.1", "hello"}), 1, socket);
  check_refusal(run({C_ECHO_CLIENT, "--socket", socket, "--mtu", "10"}), 2, "mtu");
}

}  // namespace pollux::test
