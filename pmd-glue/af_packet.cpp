#include "pmd-glue/af_packet.hpp"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <rte_ether.h>
#include <sys/socket.h>

#include <algorithm>
#include <bit>
#include <string>

#include "base/descriptor.hpp"
#include "base/mapping.hpp"
#include "pmd-glue/netdev.hpp"

namespace pollux::pmd {
namespace {

/// The driver's 512 slots overflow under one flow's window, and it does not count what it loses.
constexpr std::size_t kSlots = 4096;
constexpr std::size_t kSlotBytes = 2048;
/// What the kernel writes in front of a received frame.
constexpr std::size_t kSlotHeaderBytes = TPACKET_ALIGN(TPACKET2_HDRLEN + 16) - ETH_HLEN;

}  // namespace

Quirks prepare_af_packet(Devargs& devargs, std::size_t max_frame) {
  devargs.allow_only({"iface", "qpairs", "blocksz", "framesz", "framecnt", "qdisc_bypass", "mac"});
  if (!devargs.find("iface")) devargs.refuse("it names no interface: add iface=NAME");
  devargs.allow_one_queue("qpairs");
  (void)devargs.choice("qdisc_bypass", {"1", "0"});
  // A larger frame would be cut short when received, and lost in silence when sent.
  const std::size_t needed = max_frame + RTE_VLAN_HLEN + kSlotHeaderBytes;
  const std::size_t slot_bytes =
      devargs.number("framesz", {needed, 1U << 15U}, std::max(kSlotBytes, std::bit_ceil(needed)));
  devargs.set("framesz", std::to_string(slot_bytes));
  const std::size_t block_bytes = std::bit_ceil(std::max(slot_bytes, kPage));
  devargs.set("blocksz",
              std::to_string(devargs.number("blocksz", {block_bytes, 1U << 30U}, block_bytes)));
  devargs.set("framecnt", std::to_string(devargs.number("framecnt", {1, 1U << 20U}, kSlots)));
  // This key is Pollux's own. The driver would use the kernel's address.
  const std::optional<MacAddress> mac = devargs.mac();
  devargs.erase("mac");
  return {.software = true,
          .frame_room = std::max(slot_bytes, kSlotBytes),
          .packets_held = 0,
          .mac = mac};
}

void check_af_packet_interface(const Devargs& devargs, std::size_t max_frame) {
  const Netdev netdev{devargs};
  // With protocol 0 it receives nothing.
  if (!Descriptor{socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)}) {
    devargs.fail("this user may not open packet sockets: run as root, or with CAP_NET_RAW");
  }
  netdev.check_carries(max_frame);
}

Descriptor add_af_packet_address(const Devargs& devargs, const MacAddress& mac) {
  const Netdev netdev{devargs};
  packet_mreq request{.mr_ifindex = static_cast<int>(if_nametoindex(netdev.name().c_str())),
                      .mr_type = PACKET_MR_UNICAST,
                      .mr_alen = ETH_ALEN};
  std::ranges::copy(mac, std::begin(request.mr_address));
  Descriptor holder{socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)};
  if (setsockopt(holder.get(), SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request, sizeof request) != 0) {
    devargs.fail(netdev.name() + " takes no second address: drop mac");
  }
  return holder;
}

}  // namespace pollux::pmd
