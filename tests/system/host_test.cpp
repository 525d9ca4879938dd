#include <catch2/catch.hpp>

#include <string>

#include "daemon.hpp"
#include "namespace.hpp"
#include "programs.hpp"
#include "tests/support/skip.hpp"

namespace pollux::test::hosts {
namespace {

using Catch::Contains;

/// Two hosts, whose interfaces are named "wire".
struct Cable {
  Cable() {
    left.must_run("ip link add name wire up type veth peer name wire netns " + right.id());
    right.must_run("ip link set dev wire up");
  }
  Namespace left;
  Namespace right;
};

Command without_rights(const char* program) {
  return {"setpriv", "--bounding-set=-all", "--inh-caps=-all", program};
}

TEST_CASE("--interface runs on a kernel interface, and logs arguments to paste", "[host]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Cable cable;
  Process server{cable.left.enter({POLLUX_PERF}) + "--interface wire --address 192.0.2.1 --serve"};
  server.await("serving at");
  const Command client = cable.right.enter({POLLUX_PERF});
  const std::string test = "--address 192.0.2.2 --peer 192.0.2.1 --count 20 --verify --json";
  const std::string chosen = "-m 128 --no-pci --vdev net_af_packet0,iface=wire --";

  const Ending ending = run(client + "-m 128 -- --interface wire" + test);

  check_delivery(figures_of(ending), "ordered");
  CHECK_THAT(ending.errors, Contains("EAL arguments " + chosen + "\n"));
  check_delivery(figures_of(run(client + chosen + test)), "ordered");
}

TEST_CASE("two interfaces with different MTUs work once the smaller is named", "[host]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Cable cable;
  cable.right.must_run("ip link set dev wire mtu 1000");
  Process server{cable.left.enter({POLLUX_PERF}) + "--interface wire --address 192.0.2.1 --serve"};
  server.await("serving at");
  const Command client = cable.right.enter({POLLUX_PERF}) +
                         "--interface wire --address 192.0.2.2 --peer 192.0.2.1 --size 20000 "
                         "--count 20 --verify --json";

  check_refusal(run(client), 1, "give --mtu 1000, or run sudo ip link set dev wire mtu 1500");
  check_delivery(figures_of(run(client + "--mtu 1000")), "ordered");
}

TEST_CASE("an --interface that cannot work gets one line with the fix", "[host]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Namespace host;
  host.must_run("ip -batch -",
                "link add name wire up type veth peer name spare\n"
                "address add 192.0.2.9/24 dev spare label spare:1\n");
  const auto refuses = [&](std::string_view options, int status, const std::string& words) {
    check_refusal(run(host.enter({POLLUX_PERF}) + options + "--serve"), status, words);
  };

  refuses("--interface wier --address 192.0.2.1", 1, "no such interface: give one of spare, wire");
  refuses("--interface lo --address 192.0.2.1", 1, "does not carry Ethernet");
  refuses("--interface spare --address 192.0.2.1", 1, "ip link set dev spare up");
  refuses("--interface wire --address 192.0.2.9", 1, "the kernel's own, on spare");
  refuses("--interface wire", 2, "no --address");
  refuses("--interface wire --address 192.0.2.1,192.0.2.2", 2, "one address for each");
  refuses("--vdev net_ring0 -- --interface wire --address 192.0.2.1", 2, "drop one or the other");
  check_refusal(
      run(host.enter(without_rights(POLLUX_PERF)) + "--interface wire --address 192.0.2.1 --serve"),
      1, "lacks CAP_NET_RAW");
}

TEST_CASE("polluxd takes its network from a file, and the doctor finds it", "[host][daemon]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Cable cable;
  const Scratch scratch;
  const std::string config =
      scratch.file("my.toml",
                   "interface = ['wire']\ngateway = ['192.0.2.2']\n"
                   "vlan = '010'\nencapsulation = 'ethernet'\noffload = 'off'\n");
  const Command polluxd = cable.left.enter({POLLUXD, "--config", config});
  check_refusal(run(polluxd + "--check"), 2, "needs an address");
  CHECK_THAT(run(polluxd + "--address 192.0.2.1/25 --check").output,
             Contains("interface: wire\ngateway: 192.0.2.2\nvlan: 10\nencapsulation: ethernet\n"
                      "offload: off\n"));
  Daemon daemon{polluxd + "--address 192.0.2.1/25"};
  const Command doctor = cable.left.enter(daemon.command(POLLUX_TOOL)) + "doctor";

  const Ending ping = run(cable.right.enter({POLLUX_TOOL}) +
                          "--interface wire --address 192.0.2.2 --vlan 10 ping 192.0.2.1 "
                          "--count 3 --interval 0.05 --timeout 20");
  const Ending well = run(doctor);
  daemon.stop();
  const Ending ill = run(doctor);

  INFO(ping.errors << well.errors);
  CHECK(ping.status == 0);
  CHECK(well.status == 0);
  CHECK_THAT(well.output, Contains("answers at " + daemon.socket() + " for 192.0.2.1") &&
                              Contains("virtual, MTU 1500; --interface uses af_packet"));
  check_refusal(ill, 1, "problem");
  CHECK_THAT(ill.output, Contains("not running at " + daemon.socket()));
}

TEST_CASE("the doctor sees the kernel's default route", "[host]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Cable cable;
  const Scratch scratch;
  const Command doctor = cable.left.enter({POLLUX_TOOL, "--socket", scratch / "none", "doctor"});
  CHECK_THAT(run(doctor).output, Contains("wire") && !Contains("default route"));

  cable.left.must_run("ip route add default dev wire");

  CHECK_THAT(run(doctor).output, Contains("carries the default route"));
  check_refusal(run(doctor + "--interface wire"), 2, "launches no engine");
}

TEST_CASE("memory ports need none of root's rights", "[host][memif]") {
  if (!Namespace::possible()) SKIP("dropping root's rights needs root");
  const Command command = without_rights(POLLUX_PERF) + "--loopback --count 20 --verify --json";
  check_delivery(figures_of(run(command)), "ordered");
}

TEST_CASE("with too few hugepages a node runs without", "[host][memif]") {
  const std::string memory = content_of("/proc/meminfo");
  const auto number_after = [&](const std::string& label) {
    const std::size_t at = memory.find(label);
    return at == std::string::npos ? 0 : std::stoul(memory.substr(at + label.size()));
  };
  const std::size_t mebibytes =
      number_after("HugePages_Total:") * number_after("Hugepagesize:") / 1024 + 256;

  const Ending ending = run(Command{POLLUX_PERF, "-m", std::to_string(mebibytes)} +
                            "--no-pci -- --loopback --count 20 --verify --json");

  check_delivery(figures_of(ending), "ordered");
  CHECK_THAT(ending.errors, Contains("no hugepages"));
}

TEST_CASE("arguments that insist on hugepages are told how to get some", "[host]") {
  if (!Namespace::possible()) SKIP("hiding the hugepages needs root");
  // The EAL counts them here, and the host's own stay as they are.
  const std::string script = R"(cd /sys/kernel/mm && mount -t tmpfs none hugepages &&
      mount -t tmpfs none /sys/devices/system/node && mkdir hugepages/hugepages-2048kB &&
      cd hugepages/* && echo $0 >free_hugepages && echo 0 >resv_hugepages && exec "$@")";
  const std::string pages = GENERATE("0", "4");
  const Command command{"unshare", "--mount", "sh", "-c", script, pages, POLLUX_PERF};

  check_refusal(run(command + "--in-memory -m 256 --no-pci -- --loopback"), 1, "vm.nr_hugepages");
}

TEST_CASE("a misspelt device or device argument is named", "[host]") {
  const auto [device, words] = GENERATE(table<std::string, std::string>({
      {"net_memif0,rol=server", "no key 'rol': use "},
      {"net_memif0,role=sever", "'sever'"},
      {"net_af_packet0,ifac=wire", "no key 'ifac': use iface"},
      {"net_memfi0", "net_memfi0"},
  }));
  const Command command{POLLUX_PERF, "--no-pci", "--vdev", device};
  check_refusal(run(command + "-- --address 192.0.2.1 --serve"), 2, words);
}

}  // namespace
}  // namespace pollux::test::hosts
