#include <sched.h>

#include <catch2/catch.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "namespace.hpp"
#include "programs.hpp"
#include "tests/support/skip.hpp"

namespace pollux::test {
namespace {

std::vector<std::size_t> allowed_cpus() {
  cpu_set_t set{};
  REQUIRE(::sched_getaffinity(0, sizeof set, &set) == 0);
  std::vector<std::size_t> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

/// Each kernel has an address of its own on the veth pair that joins them.
class TwoHosts {
 public:
  TwoHosts() {
    near_.must_run("ip link add name wire type veth peer name wire netns " + far_.id());
    near_.must_run("ip -batch -", "address add 192.0.2.101/24 dev wire\nlink set dev wire up\n");
    far_.must_run("ip -batch -", "address add 192.0.2.102/24 dev wire\nlink set dev wire up\n");
  }

  [[nodiscard]] Command checkup(std::string_view options) const {
    const std::vector<std::size_t> cpus = allowed_cpus();
    return Command{HARDWARE,
                   "--build",
                   BUILD_DIRECTORY,
                   "--settings=--mbufs 8192 --peer-timeout 20",
                   "--local=" + prefix(near_),
                   "--remote=" + prefix(far_),
                   "--port=" + port_with(cpus.front()),
                   "--remote-port=" + port_with(cpus.back())} +
           "--address 192.0.2.1/24 --remote-address 192.0.2.2/24 --kernel-address 192.0.2.102" +
           options;
  }

  [[nodiscard]] const Namespace& far() const noexcept { return far_; }

 private:
  static std::string prefix(const Namespace& host) { return "nsenter --net --target " + host.id(); }
  static std::string port_with(std::size_t cpu) {
    return "--lcores=0@" + std::to_string(cpu) + " --no-pci --vdev=net_af_packet0,iface=wire";
  }

  Namespace near_;
  Namespace far_;
};

TEST_CASE("the check of two hosts passes on a sound link, and measures it", "[hardware]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  if (std::string_view{SANITIZERS} != "none")
    SKIP("it starts too many programs to be quick under sanitizers");
  const TwoHosts hosts;

  // What the doctor finds depends on this machine.
  const Ending ending =
      run(hosts.checkup("--only traffic,faults,offload,daemon,kernel,speed --seconds 0.02"));

  INFO(ending.output << ending.errors);
  CHECK(ending.status == 0);
  CHECK_THAT(ending.output, Catch::EndsWith("19 passed, 0 failed\n") &&
                                Catch::Matches(R"([\s\S]*round trip, 32 B .* us .* us [\s\S]*)"));
}

TEST_CASE("the check of two hosts fails when a kernel loses its traffic", "[hardware]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const TwoHosts hosts;
  hosts.far().must_run("ip address flush dev wire");

  const Ending ending = run(hosts.checkup("--only doctor,kernel"));

  INFO(ending.output << ending.errors);
  CHECK(ending.status == 1);
  CHECK_THAT(ending.output,
             Catch::Contains("FAIL the kernels' own traffic while Pollux runs: 0 of") &&
                 Catch::Contains("doctor on the remote host") && Catch::Contains("hugepages"));
}

}  // namespace
}  // namespace pollux::test
