#include <catch2/catch.hpp>

#include <string>
#include <vector>

#include <pollux/error.hpp>

#include "base/shell_word.hpp"
#include "doctor/findings.hpp"
#include "pmd-glue/host/choice.hpp"
#include "tests/support/made_up_host.hpp"

namespace pollux::test::hosts {
namespace {

using Catch::Contains;
using Catch::EndsWith;
using Words = std::vector<std::string>;
namespace doctor = tool::doctor;

constexpr auto kSlot = "0000:3b:00.0";
constexpr auto kOtherSlot = "0000:5e:00.0";
constexpr auto kBind = "--bind vfio-pci";

/// The line for the log. Pollux's address is 192.0.2.1.
std::string choose(const MadeUpHost& host, const Words& names, const Words& eal = {}) {
  std::vector<pmd::host::Wish> wishes;
  for (const std::string& name : names) wishes.push_back({name, parse_ipv4("192.0.2.1")});
  return pmd::host::choose_ports(host.machine(), wishes, eal, 1500).summary;
}

/// Checks what holds of every report.
std::string report_on(const MadeUpHost& host, bool daemon_answers = false) {
  const auto before = snapshot(host.machine().root);
  const std::vector<doctor::Finding> findings = doctor::examine(host.machine(), daemon_answers);
  CHECK(snapshot(host.machine().root) == before);
  for (const doctor::Finding& finding : findings)
    CHECK(finding.command.empty() == (finding.verdict == doctor::Verdict::ok));
  return doctor::as_report(findings);
}

/// Both say so.
void check_obstacle(const MadeUpHost& host, const std::string& name, const std::string& command) {
  CHECK_THROWS_WITH(choose(host, {name}), Contains(command));
  CHECK_THAT(report_on(host), Contains("PROBLEM") && Contains(command));
  CHECK_THAT(report_on(host, true), !Contains("PROBLEM") && Contains(command));
}

TEST_CASE("a ConnectX stays on its kernel driver", "[host]") {
  MadeUpHost host;
  host.add_iommu();
  host.add_connectx("ens1f0", kSlot);

  SECTION("by name or by PCI address") {
    const std::string name = GENERATE("ens1f0", "0000:3b:00.0", "3B:00.0");
    CHECK(choose(host, {name}, {"-l", "2-3"}) ==
          "ens1f0 through mlx5, as with the EAL arguments -l 2-3 -a 0000:3b:00.0 --");
    CHECK_THAT(report_on(host), Contains("0000:3b:00.0, driver mlx5_core") &&
                                    Contains("rdma-core") && !Contains("$"));
  }
  SECTION("without verbs") {
    host.remove(MadeUpHost::function(kSlot) / "infiniband_verbs");
    check_obstacle(host, "ens1f0", "modprobe -a mlx5_ib");
  }
  SECTION("without rdma-core") {
    host.remove("etc");
    check_obstacle(host, "ens1f0", "install ibverbs-providers");
  }
  SECTION("without DPDK's driver") {
    host.remove("drivers/librte_net_mlx5.so.23");
    check_obstacle(host, "ens1f0", "install librte-net-mlx5-2");
  }
  SECTION("without rights") {
    host.drop_capabilities();
    check_obstacle(host, "ens1f0", "lacks CAP_NET_RAW");
  }
  SECTION("with only CAP_NET_RAW") {
    host.write("proc/self/status", "CapEff:\t0000000000002000\n");
    check_obstacle(host, "ens1f0", "prlimit --pid $$ --memlock=unlimited");
    host.write("proc/self/limits", "Max locked memory   unlimited   unlimited   bytes\n");
    CHECK_NOTHROW(choose(host, {"ens1f0"}));
    host.link(MadeUpHost::function(kSlot) / "physfn", MadeUpHost::function(kOtherSlot));
    check_obstacle(host, "ens1f0", "lacks CAP_NET_ADMIN");
  }
  SECTION("with --no-pci") { CHECK_THROWS_AS(choose(host, {"ens1f0"}, {"--no-pci"}), UsageError); }
  SECTION("but a representor is no port of its own") {
    host.add_interface("rep1", MadeUpHost::function(kSlot));
    host.write("sys/class/net/rep1/phys_port_name", "pf0vf1\n");
    CHECK_THAT(choose(host, {"rep1"}), Contains("through af_packet"));
  }
  SECTION("but /sys may show another namespace's") {
    host.write("sys/class/net/ens1f0/address", "02:00:00:00:00:ff\n");
    CHECK_THAT(choose(host, {"ens1f0"}), Contains("through af_packet"));
    CHECK_THROWS_WITH(choose(host, {kSlot}), Contains("not bound to vfio-pci"));
    CHECK_THAT(report_on(host), !Contains(kBind));
  }
}

TEST_CASE("a NIC on vfio-pci is taken by its address", "[host]") {
  MadeUpHost host;
  host.add_vfio(kSlot, "17");

  SECTION("when all is well") {
    host.set_hugepages(0, 0);
    CHECK_THAT(choose(host, {kSlot}),
               EndsWith("VFIO, as with the EAL arguments -a 0000:3b:00.0 --"));
    CHECK_THAT(report_on(host), Contains("driver vfio-pci") && !Contains("PROBLEM"));
  }
  SECTION("with too low a memlock limit") {
    host.drop_capabilities();
    check_obstacle(host, kSlot, "--memlock=unlimited");
  }
  SECTION("in a group with a device of the kernel's") {
    host.add_function("0000:3b:00.1", "nvme", "0x010802");
    host.join_group("0000:3b:00.1", "17");
    check_obstacle(host, kSlot, "shares its IOMMU group with 0000:3b:00.1");
  }
  SECTION("in a container that lacks its device") {
    host.write(".dockerenv", "");
    host.remove("dev/vfio/17");
    check_obstacle(host, kSlot, "docker run --device /dev/vfio/17");
  }
}

TEST_CASE("a cloud VM has no IOMMU", "[host]") {
  MadeUpHost host;
  host.write("proc/cpuinfo", "flags\t\t: fpu hypervisor lahf_lm\n");
  host.add_function("0000:00:04.0", "virtio-pci");
  const fs::path virtio = MadeUpHost::function("0000:00:04.0") / "virtio1";
  host.link(virtio / "driver", "sys/bus/virtio/drivers/virtio_net");
  host.add_interface("ens4", virtio);
  host.route_by_default("ens4");

  SECTION("and keeps its only NIC") {
    CHECK_THAT(report_on(host),
               Contains("0000:00:04.0, driver virtio_net, MTU 1500, carries the default route") &&
                   !Contains("$"));
  }
  SECTION("and may give up a second") {
    host.add_nic("ens5", kSlot, "ena");
    CHECK_THAT(report_on(host), Contains("enable_unsafe_noiommu_mode") &&
                                    Contains("--bind vfio-pci 0000:3b:00.0") &&
                                    !Contains("vfio-pci 0000:00:04.0"));
    CHECK_THAT(choose(host, {kSlot}), Contains("ens5 through af_packet"));
  }
  SECTION("so VFIO needs hugepages") {
    host.add_vfio(kSlot, "0", false);
    CHECK_THAT(choose(host, {kSlot}), Contains("through VFIO"));
    host.set_hugepages(100, 20);
    check_obstacle(host, kSlot, "sysctl vm.nr_hugepages=592");
  }
}

TEST_CASE("the doctor never suggests unbinding a NIC that the host uses", "[host]") {
  MadeUpHost host;
  pmd::host::Interface& eno1 = host.add_nic("eno1", kSlot, "ixgbe");
  REQUIRE_THAT(report_on(host), Contains(kBind) && Contains("intel_iommu=on"));

  SECTION("for the default route") { host.route_by_default("eno1"); }
  SECTION("for that of IPv6") {
    host.write("proc/self/net/ipv6_route", "0 00 0 00 fe80 400 1 0 3 eno1\n");
    CHECK_THAT(report_on(host), Contains("carries the default route"));
  }
  SECTION("below a bond below a VLAN") {
    host.link("sys/class/net/bond0/lower_eno1", "sys/class/net/eno1");
    host.link("sys/class/net/bond0.7/lower_bond0", "sys/class/net/bond0");
    host.route_by_default("bond0.7");
    CHECK_THAT(report_on(host), Contains("carries the default route"));
  }
  SECTION("in a bridge") { host.link("sys/class/net/eno1/master", "sys/class/net/br0"); }
  SECTION("with an address") { eno1.addresses = {parse_ipv4("192.0.2.9")}; }
  SECTION("with an IPv6 address") { eno1.has_ipv6_address = true; }
  SECTION("with a second port") { host.write(MadeUpHost::function(kSlot) / "net/eno2/mtu", ""); }
  SECTION("with virtual functions") {
    host.write(MadeUpHost::function(kSlot) / "sriov_numvfs", "4");
  }
  SECTION("in one IOMMU group with another") {
    host.add_nic("eno2", kOtherSlot, "ixgbe");
    host.route_by_default("eno2");
    host.join_group(kSlot, "3");
    host.join_group(kOtherSlot, "3");
  }
  SECTION("from a container") { host.write("run/.containerenv", ""); }
  CHECK_THAT(report_on(host), !Contains(kBind));
}

TEST_CASE("a container gets af_packet, and docker's options as advice", "[host]") {
  MadeUpHost host;
  host.write(".dockerenv", "");
  host.add_function(kSlot, "mlx5_core");
  host.add_interface("eth0");

  CHECK_THAT(choose(host, {"eth0"}), EndsWith(" --no-pci --vdev net_af_packet0,iface=eth0 --"));
  host.drop_capabilities();
  CHECK_THROWS_WITH(choose(host, {"eth0"}), Contains("--cap-add NET_RAW"));
  CHECK_THAT(report_on(host), Contains("--cap-add NET_RAW") && !Contains("PROBLEM") &&
                                  Contains("no Ethernet interface here"));
}

TEST_CASE("a laptop gets advice, and has no problem", "[host]") {
  MadeUpHost host;
  host.drop_capabilities();
  host.set_hugepages(0, 0);
  host.write("sys/devices/system/cpu/online", "0-7\n");
  host.add_nic("wlp2s0", kSlot, "iwlwifi", "0x028000");

  CHECK_THAT(report_on(host), Contains("vm.nr_hugepages=512") && Contains("isolcpus=7 ") &&
                                  !Contains(kBind) && !Contains("PROBLEM"));
  host.write("sys/devices/system/cpu/isolated", "6-7\n");
  CHECK_THAT(report_on(host), Contains("6-7 isolated") && !Contains("isolcpus"));
}

TEST_CASE("a host with no NIC, or with nothing to read, is told so", "[host]") {
  const MadeUpHost host;
  if (GENERATE(false, true)) {
    host.remove("proc");
    host.remove("sys");
  }
  CHECK_THAT(report_on(host), Contains("pollux-perf --loopback"));
  CHECK_THROWS_WITH(choose(host, {"eth0"}), Contains("has no Ethernet interface"));
}

TEST_CASE("several interfaces come in the order of the EAL's ports", "[host]") {
  MadeUpHost host;
  host.add_connectx("ens1", kSlot);
  host.add_vfio(kOtherSlot, "4");
  host.add_interface("b");
  host.add_interface("a");

  CHECK_THAT(choose(host, {"ens1", kOtherSlot, "b", "a"}),
             EndsWith("-a 0000:3b:00.0 -a 0000:5e:00.0 --vdev net_af_packet0,iface=b "
                      "--vdev net_af_packet1,iface=a --"));
  CHECK_THROWS_WITH(choose(host, {"a", "ens1"}), EndsWith("ens1 and its --address before a"));
  CHECK_THROWS_AS(choose(host, {kOtherSlot, "ens1"}), UsageError);
  CHECK_THROWS_WITH(choose(host, {"ens1", kSlot}), Contains("given twice"));
  CHECK_THROWS_AS(choose(host, {"a"}, {"--vdev=net_ring0"}), UsageError);
}

TEST_CASE("names from the system stay text", "[host]") {
  CHECK(shell_word("eth0.7") == "eth0.7");
  CHECK(shell_word("") == "''");
  CHECK(shell_word("it's\\\n\xff") == R"($'it\x27s\x5c\x0a\xff')");

  MadeUpHost host;
  host.add_nic("$(id);\x1b", kSlot, "igb").up = false;
  host.add_interface("a;b");
  host.add_interface("a,qpairs=2");

  CHECK_THAT(report_on(host), Contains(R"(dev $'$(id);\x1b' up)") && !Contains("\x1b"));
  CHECK_THAT(choose(host, {"a;b"}), EndsWith("--vdev 'net_af_packet0,iface=a;b' --"));
  CHECK_THROWS_WITH(choose(host, {"a,qpairs=2"}), Contains("cannot take the name"));
}

}  // namespace
}  // namespace pollux::test::hosts
