#include "pmd-glue/eal_arguments.hpp"

#include <string>
#include <vector>

#include <catch2/catch.hpp>

#include <pollux/error.hpp>

#include "pmd-glue/af_packet.hpp"
#include "pmd-glue/af_xdp.hpp"
#include "pmd-glue/bond.hpp"
#include "pmd-glue/devargs.hpp"
#include "pmd-glue/memif.hpp"
#include "pmd-glue/net_ring.hpp"
#include "pmd-glue/tap.hpp"
#include "pmd-glue/vhost_user.hpp"

namespace pollux::pmd {
namespace {

using Catch::Contains;
using Words = std::vector<std::string>;

constexpr std::size_t kFrame = 1514;

/// What `add_defaults` puts in front of the user's own words.
Words added_to(const Words& given, bool hugepages) {
  EalArguments arguments{given};
  arguments.add_defaults(hugepages);
  Words words = arguments.words();
  const auto own = words.end() - std::ssize(given);
  CHECK(Words(own, words.end()) == given);
  words.erase(own, words.end());
  std::erase(words, "--no-telemetry");
  return words;
}

TEST_CASE("memory arguments are chosen only where the user gave none", "[eal]") {
  CHECK(added_to({"-l", "0"}, true) == Words{"--in-memory"});
  CHECK(added_to({"-l", "0"}, false) == Words{"--no-huge", "--no-shconf", "-m", "256"});
  CHECK(added_to({"-m128"}, true) == Words{"--in-memory"});
  CHECK(added_to({"-m", "128"}, false) == Words{"--no-huge", "--no-shconf"});
  CHECK(added_to({"--no-huge"}, true) == Words{"--no-shconf", "-m", "256"});
  CHECK(added_to({"--socket-mem=512"}, false) == Words{"--in-memory"});
  CHECK(added_to({"--huge-dir", "/mnt/huge"}, false).empty());
}

TEST_CASE("an option is found however getopt lets it be spelt", "[eal]") {
  EalArguments arguments{{"--vdev", "a", "-l", "0", "--vdev=b", "--vd", "c", "-m64"}};

  CHECK(arguments.take("--vdev") == Words{"a", "b", "c"});
  CHECK(arguments.words() == Words{"-l", "0", "-m64"});
  CHECK(arguments.memory_bytes() == 64U << 20U);
  CHECK(EalArguments{{"-l0,2-4,9"}}.listed_cpus() == std::vector<unsigned>{0, 2, 3, 4, 9});
  CHECK_THROWS_AS(EalArguments{{"--vdev"}}.take("--vdev"), UsageError);
  CHECK_THROWS_AS(EalArguments{{"-m1G"}}.memory_bytes(), UsageError);
}

TEST_CASE("arguments that would make the EAL exit or mislead are refused", "[eal]") {
  const Words words = GENERATE(Words{"--help"}, Words{"-h"}, Words{"--he"},
                               Words{"--log-level=help"}, Words{"--no-huge", "--in-memory"});
  CHECK_THROWS_AS(EalArguments{words}.check(), UsageError);
}

void prepare(const std::string& text) {
  Devargs devargs{text};
  if (devargs.is("af_packet")) (void)prepare_af_packet(devargs, kFrame);
  if (devargs.is("af_xdp")) (void)prepare_af_xdp(devargs, kFrame);
  if (devargs.is("tap")) (void)prepare_tap(devargs, kFrame);
  if (devargs.is("virtio_user")) (void)prepare_virtio_user(devargs);
  if (devargs.is("vhost")) (void)prepare_vhost(devargs);
  if (devargs.is("bond")) (void)prepare_bond(devargs);
  if (devargs.is("ring")) (void)prepare_net_ring(devargs);
  if (devargs.is("memif")) {
    (void)memif::prepare(devargs, kFrame);
    (void)memif::rendezvous(devargs);
  }
}

TEST_CASE("a mistake that a driver would let pass is named", "[devargs]") {
  const auto [text, culprit] = GENERATE(table<std::string, std::string>({
      {"", "names no device"},
      {"net_memif0,rol=server", "'rol'"},
      {"net_memif0,role", "role lacks"},
      {"net_memif0,role=servers", "'servers'"},
      {"net_memif0,id=one", "'one'"},
      {"net_memif0,bsize=1517", "from 1518"},
      {"net_memif0,rsize=15", "rsize"},
      {"net_memif0,mac=02:00", "mac"},
      {"net_memif0,zero-copy=yes", "zero-copy"},
      {"net_memif0,socket=" + std::string(101, 's'), "101 characters"},
      {"net_af_packet0", "iface="},
      {"eth_af_packet0,iface=veth0,frames=9", "'frames'"},
      {"net_af_packet0,iface=veth0,framesz=1536", "framesz"},
      {"net_af_packet0,iface=veth0,qpairs=2", "qpairs"},
      {"net_af_packet0,iface=veth0,mac=01:00:5e:00:00:01", "unicast"},
      {"net_af_xdp0", "iface="},
      {"net_af_xdp0,iface=veth0,busy_budgt=8", "'busy_budgt'"},
      {"net_af_xdp0,iface=veth0,busy_budget=0", "from 1"},
      {"net_af_xdp0,iface=veth0,queue_count=2", "queue_count"},
      {"net_tap0,ifname=tap0", "'ifname'"},
      {"net_tap0,iface=sixteen-letters-", "15 characters"},
      {"virtio_user0,iface=/run/socket", "path="},
      {"net_virtio_user0,path=/run/socket,queue_size=1000", "power of two"},
      {"net_vhost0,path=/run/socket", "'path'"},
      {"net_vhost0,iface=/run/socket,queues=2", "queues"},
      {"net_bonding0,mode=1", "member="},
      {"net_bonding0,mode=4,member=net_tap0", "mode=1"},
      {"net_bonding0,members=net_tap0", "'members'"},
      {"net_bonding0,member=net_tap0,primary=net_tap1", "'net_tap1'"},
      {"net_ring0,size=8", "'size'"},
  }));
  CHECK_THROWS_AS(prepare(text), UsageError);
  CHECK_THROWS_WITH(prepare(text), Contains(culprit));
}

TEST_CASE("a driver with a largest frame names the largest MTU", "[devargs]") {
  Devargs tap{"net_tap0"};
  const Devargs xdp{"net_af_xdp0,iface=veth0"};

  CHECK_THROWS_WITH(prepare_tap(tap, kFrame + 1), Contains("--mtu 1500"));
  CHECK_THROWS_WITH(prepare_af_xdp(xdp, 9014), Contains("a frame must fit in a page"));
}

TEST_CASE("a tap's address is Pollux's, and not the kernel's too", "[devargs]") {
  Devargs devargs{"net_tap0,mac=02:00:00:00:00:07"};

  CHECK(prepare_tap(devargs, kFrame).mac == MacAddress{2, 0, 0, 0, 0, 7});
  CHECK(devargs.text() == "net_tap0");
}

TEST_CASE("a bond's ports may be named by either word", "[devargs]") {
  Devargs devargs{"net_bonding0,slave=net_tap0,member=net_tap1"};
  (void)prepare_bond(devargs);

  CHECK(bond_members(devargs) == Words{"net_tap0", "net_tap1"});
}

TEST_CASE("af_packet gets a deep ring unless the user chose one", "[devargs]") {
  Devargs plain{"net_af_packet0,iface=veth0"};
  Devargs chosen{"net_af_packet0,iface=veth0,framesz=16384,framecnt=64"};

  CHECK_FALSE(prepare_af_packet(plain, kFrame).trusted);
  CHECK(prepare_af_packet(chosen, kFrame).frame_room == 16384);
  CHECK(plain.text() == "net_af_packet0,iface=veth0,framesz=2048,blocksz=4096,framecnt=4096");
  CHECK(chosen.text() == "net_af_packet0,iface=veth0,framesz=16384,blocksz=16384,framecnt=64");
  CHECK_THROWS_WITH(check_af_packet_interface(Devargs{"net_af_packet0,iface=no-such"}, kFrame),
                    Contains("no interface 'no-such'"));
}

}  // namespace
}  // namespace pollux::pmd
