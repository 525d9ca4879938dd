#include "pmd-glue/tap.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <rte_ether.h>

#include <algorithm>
#include <csignal>
#include <random>

#include "base/descriptor.hpp"
#include "base/steering.hpp"
#include "pmd-glue/host/machine.hpp"

namespace pollux::pmd {
namespace {

/// Not DPDK's, whose generator is seeded only when the EAL starts.
MacAddress random_local_mac() {
  std::random_device random;
  MacAddress mac{};
  std::ranges::generate(mac, [&] { return static_cast<std::uint8_t>(random()); });
  mac[0] = RTE_ETHER_LOCAL_ADMIN_ADDR;
  return mac;
}

}  // namespace

Quirks prepare_tap(Devargs& devargs, std::size_t max_frame) {
  devargs.allow_only({"iface", "remote", "mac", "persist"});
  if (devargs.find("iface").value_or("").size() >= IFNAMSIZ) {
    devargs.refuse("iface is too long: keep it to " + std::to_string(IFNAMSIZ - 1) + " characters");
  }
  // It accepts no larger MTU, and would refuse such a frame, and all behind it, for ever.
  if (max_frame > RTE_ETHER_MTU + RTE_ETHER_HDR_LEN) {
    devargs.refuse("it has no jumbo frames: give --mtu 1500 or less");
  }
  const std::optional<MacAddress> chosen = devargs.mac();
  if (devargs.find("remote")) return {.software = true};
  // The driver gives its address to the kernel's end too, and a bridge keeps frames for that one.
  devargs.erase("mac");
  // The kernel spreads flows over the queues, as a NIC's hash would.
  return {.software = true, .mac = chosen.value_or(random_local_mac()), .queues = kMaxEngines};
}

void check_tap_device(const Devargs& devargs) {
  if (!Descriptor{open("/dev/net/tun", O_RDWR | O_CLOEXEC)}) {
    devargs.fail("cannot open /dev/net/tun: run 'modprobe tun', or give it to this container");
  }
  if (!host::Machine{.root = "/"}.has_capability(CAP_NET_ADMIN)) {
    devargs.fail("this user may not set up interfaces: run as root, or with CAP_NET_ADMIN");
  }
}

SignalsWithheld::SignalsWithheld() {
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    // Not SIG_IGN, which would discard those that the application has blocked and not yet read.
    if (std::signal(number, [](int /*number*/) {}) != SIG_ERR) signals_.push_back(number);
  }
}

SignalsWithheld::~SignalsWithheld() {
  for (const int number : signals_) (void)std::signal(number, SIG_DFL);
}

}  // namespace pollux::pmd
