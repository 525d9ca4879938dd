#include <catch2/catch.hpp>
#include <string>
#include <string_view>

#include "guest/guest.hpp"
#include "programs.hpp"
#include "tests/support/skip.hpp"

namespace pollux::test {
namespace {

// An emulated processor may stand still for seconds. The pool has room for scattered messages.
const std::string kGuestSettings = " --peer-timeout 20 --mbufs 16384 ";
const std::string kFirstNic = " -a 0000:00:02.0 -- --address 192.0.2.1/24" + kGuestSettings;
const std::string kSecondNic = " -a 0000:00:03.0 -- --address 192.0.2.2/24" + kGuestSettings;
const std::string kBothNics = " -l 0 -- --address 192.0.2.1/24,192.0.2.2/24" + kGuestSettings;

Figures verify_in(Guest& guest, const std::string& options, const std::string& mode = "ordered") {
  INFO(options << " --mode " << mode);
  Figures figures = figures_of(
      guest.run("pollux-perf " + options + " --peer 192.0.2.1 --verify --json --mode " + mode));
  check_delivery(figures, mode);
  return figures;
}

void check_lending(Guest& guest) {
  // More regions than the EAL has lists for, so that a mapping that is never undone shows.
  const Ending ending = guest.run("lender" + kBothNics + "140");
  CHECK_THAT(ending.errors, Catch::Contains("net_e1000_em, checksum offload"));
  const Figures copied = figures_of(ending);
  for (const char* kind : {"allocated", "heap", "hugepage", "remapped"}) {
    INFO(kind);
    CHECK(copied.at(kind) == 0);
  }
  CHECK(copied.at("shared_page") == copied.at("size"));
}

/// Jumbo frames that did not arrive would be sent as fragments, which is one more copy.
void check_physical_addresses_and_jumbo_frames(Guest& guest) {
  const Ending ending = guest.run("lender --iova-mode=pa" + kBothNics + "--mtu 9000 --vlan 7 0");
  CHECK_THAT(ending.errors, Catch::Contains("no zero-copy"));
  const Figures copied = figures_of(ending);
  for (const char* kind : {"allocated", "heap", "hugepage"}) {
    INFO(kind);
    CHECK(copied.at(kind) == copied.at("size"));
  }
}

void check_attached_lending(Guest& guest) {
  constexpr double kMtu = 1500;
  // The test's own start and end.
  constexpr double kControlBytes = 4096;
  const Figures figures =
      verify_in(guest, "--test stream --size 1000000 --count 4 --receive scattered");
  const double allowed = figures.at("retransmits") * kMtu + kControlBytes;
  CHECK(figures.at("bytes_copied") <= allowed);
  CHECK(allowed < figures.at("size") * figures.at("sent"));
}

void check_daemon_traffic(Guest& guest) {
  CHECK_THAT(guest.must_run("start daemon 'ready at' polluxd" + kSecondNic),
             Catch::Contains("progress, hugepages"));
  for (const char* mode : kModes) verify_in(guest, "--test stream --size 32 --count 5000", mode);
  // Again, since the second client's memory may lie where the first one's did.
  check_attached_lending(guest);
  check_attached_lending(guest);
  for (const std::string test : {"rpc", "put", "get", "multicast"}) {
    verify_in(guest, "--test " + test + " --size 100000 --count 10");
  }
  guest.must_run("stop daemon");
}

void check_pulled_cable(Guest& guest) {
  for (const bool up : {false, true}) {
    guest.must_run(": >/tmp/server.log");
    guest.set_link(up);
    guest.must_run(up ? "await server 'is up'" : "await server 'is down'");
  }
}

TEST_CASE("a PCI driver behind an IOMMU carries verified traffic, read in place", "[pci]") {
  if (std::string_view{SANITIZERS} != "none") SKIP("sanitizers are too slow under emulation");
  Guest guest{{POLLUX_PERF, POLLUXD, LENDER}};
  if (const auto lack = guest.boot()) SKIP(*lack);

  check_lending(guest);
  check_physical_addresses_and_jumbo_frames(guest);

  CHECK_THAT(guest.must_run("start server 'serving at' pollux-perf" + kFirstNic + "--serve"),
             Catch::Contains("progress, hugepages"));
  check_daemon_traffic(guest);
  check_pulled_cable(guest);
  // Software checks the sums that the other end's device has made, and the other way round.
  verify_in(guest, kSecondNic + "--offload off --test latency --sizes 0,33,100001 --count 20");
  guest.must_run("stop server");

  const std::string kernel_log = guest.must_run("dmesg | grep DMAR");
  CHECK_THAT(kernel_log, Catch::Contains("IOMMU enabled") && !Catch::Contains("fault"));
}

}  // namespace
}  // namespace pollux::test
