#include "pmd-glue/af_packet.hpp"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <bit>
#include <string>

#include <pollux/error.hpp>

#include "base/descriptor.hpp"
#include "base/mapping.hpp"

namespace pollux::pmd {
namespace {

/// The driver's 512 slots overflow under one flow's window, and it does not count what it loses.
constexpr std::size_t kSlots = 4096;
constexpr std::size_t kSlotBytes = 2048;
/// What the kernel writes in front of a received frame.
constexpr std::size_t kSlotHeaderBytes = TPACKET_ALIGN(TPACKET2_HDRLEN + 16) - ETH_HLEN;

}  // namespace

Quirks prepare_af_packet(Devargs& devargs, std::size_t max_frame) {
  devargs.allow_only({"iface", "qpairs", "blocksz", "framesz", "framecnt", "qdisc_bypass"});
  if (!devargs.find("iface")) devargs.refuse("it names no interface: add iface=NAME");
  if (devargs.find("qpairs").value_or("1") != "1") {
    devargs.refuse("Pollux reads one queue, and would miss the others' frames: drop qpairs");
  }
  (void)devargs.choice("qdisc_bypass", {"1", "0"});
  // A larger frame would be cut short when received, and lost in silence when sent.
  const std::size_t needed = max_frame + kSlotHeaderBytes;
  const std::size_t slot_bytes =
      devargs.number("framesz", {needed, 1U << 15U}, std::max(kSlotBytes, std::bit_ceil(needed)));
  devargs.set("framesz", std::to_string(slot_bytes));
  const std::size_t block_bytes = std::bit_ceil(std::max(slot_bytes, kPage));
  devargs.set("blocksz",
              std::to_string(devargs.number("blocksz", {block_bytes, 1U << 30U}, block_bytes)));
  devargs.set("framecnt", std::to_string(devargs.number("framecnt", {1, 1U << 20U}, kSlots)));
  return {.software = true, .frame_room = std::max(slot_bytes, kSlotBytes), .packets_held = 0};
}

void check_af_packet_interface(const Devargs& devargs, std::size_t max_frame) {
  const std::string name = devargs.find("iface").value_or("");
  const auto fail = [&](const std::string& cause_and_fix) {
    throw Error{"--vdev " + devargs.device() + ": " + cause_and_fix};
  };
  if (name.size() >= IFNAMSIZ || if_nametoindex(name.c_str()) == 0) {
    fail("there is no interface '" + name + "': name one that 'ip link' lists");
  }
  // With protocol 0 it receives nothing.
  const Descriptor raw{socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)};
  if (!raw) fail("this user may not open packet sockets: run as root, or with CAP_NET_RAW");

  ifreq request{};
  name.copy(request.ifr_name, name.size());
  if (ioctl(raw.get(), SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_UP) == 0) {
    fail(name + " is down: run 'ip link set " + name + " up'");
  }
  if (ioctl(raw.get(), SIOCGIFMTU, &request) == 0 &&
      static_cast<std::size_t>(request.ifr_mtu) + ETH_HLEN < max_frame) {
    const std::string mtu = std::to_string(request.ifr_mtu);
    fail(name + " has an MTU of " + mtu + ": raise it, or give --mtu " + mtu);
  }
}

}  // namespace pollux::pmd
