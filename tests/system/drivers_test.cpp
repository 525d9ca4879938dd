#include <catch2/catch.hpp>

#include <csignal>
#include <filesystem>
#include <sstream>
#include <string>
#include <thread>
#include <utility>

#include "namespace.hpp"
#include "programs.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/skip.hpp"
#include "workers.hpp"

namespace pollux::test {
namespace {

constexpr auto kNoTun = "this kernel or container has no /dev/net/tun";
/// An outage lasts as long as a busy machine makes it.
constexpr auto kOutlastsOutage = "--peer-timeout 30";

/// Each end has the `--vdev` arguments that it is given, in a namespace if it has one.
class Devices : public Network {
 public:
  struct Side {
    std::string vdevs;
    const Namespace* space = nullptr;
  };

  Devices(Side server, Side client) : sides_{std::move(server), std::move(client)} {}

 private:
  [[nodiscard]] Command on_port(const std::string& program, End end) const override {
    const Side& side = sides_.at(static_cast<std::size_t>(end));
    return (side.space != nullptr ? side.space->enter({program}) : Command{program}) + side.vdevs;
  }

  std::array<Side, 2> sides_;
};

/// A veth pair, with each end named `wire`.
struct Cable {
  explicit Cable(const std::string& options = {}) {
    server.must_run("ip link add name wire up " + options + " type veth peer name wire " + options +
                    " netns " + client.id());
    client.must_run("ip link set dev wire up");
  }
  [[nodiscard]] Devices with(const std::string& vdev) const {
    return {{"--vdev=" + vdev, &server}, {"--vdev=" + vdev, &client}};
  }

  Namespace server;
  Namespace client;
};

/// Taps named `first`, `second` and `other`, on a bridge.
struct TapSwitch {
  [[nodiscard]] static bool possible() { return std::filesystem::exists("/dev/net/tun"); }

  TapSwitch() {
    std::string script = "link add name switch up type bridge\n";
    for (const std::string tap : {"first", "second", "other"}) {
      script += "tuntap add name " + tap + " mode tap multi_queue pi\n";
      script += "link set dev " + tap + " master switch\n";
    }
    space.must_run("ip -batch -", script);
  }
  [[nodiscard]] Devices with(const std::string& server_vdevs) const {
    return {{server_vdevs, &space}, {"--vdev=net_tap0,iface=other", &space}};
  }

  Namespace space;
};

class RealTimeSignalsBlocked : Pinned {
 public:
  RealTimeSignalsBlocked() {
    sigset_t signals{};
    for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&signals, number);
    pthread_sigmask(SIG_BLOCK, &signals, &before_);
  }
  ~RealTimeSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

void verify_small_and_large(PerfPair& pair) {
  CHECK(pair.verify("--test rpc --size 32 --count 2000").at("delivered") == 2000);
  // Enough frames to use each mbuf of a small pool.
  CHECK(pair.verify("--test stream --size 1048576 --count 16").at("delivered") == 16);
}

/// Waits until the kernel has taken a good many more frames from `interface`.
void await_traffic(Process& client, const Namespace& space, const std::string& interface) {
  const auto received = [&] {
    const std::string table = space.must_run("cat /proc/net/dev");
    std::istringstream row{table.substr(table.find(interface + ":") + interface.size() + 1)};
    std::uint64_t bytes = 0;
    std::uint64_t frames = 0;
    row >> bytes >> frames;
    return frames;
  };
  client.wait_until("traffic on " + interface,
                    [&, before = received()] { return received() > before + 500; });
}

Command endless_stream(const PerfPair& pair) {
  return pair.client() + "--test rpc --size 1000 --window 256 --seconds 100 --verify --json";
}

void check_nothing_was_lost(Process& client) {
  client.signal(SIGINT);
  check_delivery(figures_of(client.finish()), "ordered");
}

TEST_CASE("af_xdp carries small and large messages", "[veth][drivers]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Cable cable{"mtu 3000"};
  const Devices link = cable.with("net_af_xdp0,iface=wire");
  // With so little memory it ends just after it has looked at the device.
  if (const Ending probe = run(server_command(link, {.eal = "--no-huge -m 1"}));
      probe.errors.contains("poll XDP sockets")) {
    SKIP("this kernel or user cannot poll XDP sockets");
  }
  const std::string options = GENERATE("--mbufs 8192", "--mtu 3000 --vlan 7");
  const std::string memory = options.starts_with("--mbufs") ? "--no-huge" : "";
  PerfPair pair{link, {.eal = memory, .server = options, .client = options}};
  verify_small_and_large(pair);
  pair.stop();
}

TEST_CASE("two engines have a queue pair each on a tap", "[tap][drivers][engines]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  if (!TapSwitch::possible()) SKIP(kNoTun);
  const TapSwitch taps;
  const Devices link = taps.with("--vdev=net_tap0,iface=first");
  PerfPair pair{link, {.eal = with_workers(2)}};

  CHECK_THAT(pair.server().errors(), Catch::Contains("2 queue pairs"));
  CHECK(pair.verify("--test rpc --endpoints 8 --count 1000").at("delivered") == 1000);
  CHECK(pair.verify("--test stream --endpoints 4 --size 300001 --count 16").at("delivered") == 16);
  pair.stop();
}

TEST_CASE("af_packet takes up a stream again when its link comes back", "[veth][drivers]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Cable cable;
  // The ring fills during the outage, which is when the driver could wait for room.
  const Devices link = cable.with("net_af_packet0,iface=wire,framecnt=16");
  PerfPair pair{link, {.server = kOutlastsOutage, .client = kOutlastsOutage}};
  Process client{endless_stream(pair)};
  await_traffic(client, cable.server, "wire");
  // One end's interface is down, and the other's has lost its carrier.
  for (const Namespace* end : {&cable.client, &cable.server}) {
    end->must_run("ip link set dev wire down");
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
    end->must_run("ip link set dev wire up");
    await_traffic(client, cable.server, "wire");
  }
  check_nothing_was_lost(client);

  // It could not leave if a burst were blocked.
  Process abandoned{endless_stream(pair)};
  await_traffic(abandoned, cable.server, "wire");
  cable.server.must_run("ip link set dev wire down");
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  pair.stop();
}

TEST_CASE("af_packet with an address of its own is received for, and leaves the kernel's IP alone",
          "[veth][drivers]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Cable cable;
  constexpr auto kMac = "02:00:00:00:00:07";
  const std::string vdev = "--vdev=net_af_packet0,iface=wire";
  PerfPair pair{Devices{{vdev + ",mac=" + kMac, &cable.server}, {vdev, &cable.client}}};
  CHECK(pair.verify("--test rpc --count 200").at("delivered") == 200);

  const auto packets_seen = [](const Namespace& end) {
    return end.must_run("nstat --ignore --noupdate IpInReceives");
  };
  CHECK_THAT(packets_seen(cable.client), Catch::Contains("IpInReceives"));
  CHECK_THAT(packets_seen(cable.server), !Catch::Contains("IpInReceives"));
  CHECK_THAT(cable.server.must_run("bridge fdb show dev wire"), Catch::Contains(kMac));
  pair.stop();
  CHECK_THAT(cable.server.must_run("bridge fdb show dev wire"), !Catch::Contains(kMac));
}

TEST_CASE("tap carries small and large messages through a bridge, and needs no signal",
          "[drivers]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  if (!TapSwitch::possible()) SKIP(kNoTun);
  const TapSwitch taps;
  const Devices link = taps.with("--vdev=net_tap0,iface=first");
  // The programs inherit the mask.
  const RealTimeSignalsBlocked blocked;
  PerfPair pair{link, {.server = "--progress dedicated"}};
  CHECK_THAT(pair.server().errors(), Catch::Contains("receive interrupts"));
  verify_small_and_large(pair);
  pair.stop();
}

TEST_CASE("a bond loses no message when its link is pulled, and then the other", "[drivers]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  if (!TapSwitch::possible()) SKIP(kNoTun);
  const TapSwitch taps;
  const Devices link = taps.with(
      "--vdev=net_tap0,iface=first --vdev=net_tap1,iface=second "
      "--vdev=net_bonding0,member=net_tap0,member=net_tap1,primary=net_tap0");
  PerfPair pair{link, {.server = kOutlastsOutage, .client = kOutlastsOutage}};
  verify_small_and_large(pair);

  Process client{endless_stream(pair)};
  await_traffic(client, taps.space, "first");
  taps.space.must_run("ip link set dev first down");
  await_traffic(client, taps.space, "second");
  pair.server().await("has failed over");
  taps.space.must_run("ip link set dev first up");
  taps.space.must_run("ip link set dev second down");
  await_traffic(client, taps.space, "first");
  check_nothing_was_lost(client);
  pair.stop();
}

Devices vhost_at(const std::string& path) {
  return {{"--vdev=net_vhost0,iface=" + path}, {"--vdev=net_virtio_user0,path=" + path}};
}

TEST_CASE("virtio-user and vhost carry small and large messages", "[drivers]") {
  const Scratch scratch;
  // By default they take hugepages, where there are any.
  PerfPair pair{vhost_at(scratch / "socket"), {.eal = GENERATE("", "--no-huge")}};
  verify_small_and_large(pair);
  pair.stop();
}

TEST_CASE("vhost takes over the socket of a dead server, and not of a living one", "[drivers]") {
  const Scratch scratch;
  const Devices link = vhost_at(scratch / "socket");
  {
    const PerfPair killed{link};
    check_refusal(run(server_command(link)), 1, "is in use");
  }
  check_refusal(run(client_command(link)), 1, "start the vhost end first");
  PerfPair{link}.stop();
}

TEST_CASE("a device that would fail in silence is refused with the reason", "[veth][drivers]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Cable cable;
  const auto [vdevs, words] = GENERATE(table<std::string, std::string>({
      {"net_af_packet0,iface=wire --vdev=net_bonding0,slave=net_af_packet0", "link is lost"},
      {"net_bonding0,member=net_tap9", "no port 'net_tap9'"},
  }));
  check_refusal(run(server_command(cable.with(vdevs))), 2, words);
}

}  // namespace
}  // namespace pollux::test
