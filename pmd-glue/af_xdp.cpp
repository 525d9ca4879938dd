#include "pmd-glue/af_xdp.hpp"

#include <rte_ether.h>
#include <sys/socket.h>

#include <cerrno>
#include <string>

#include "pmd-glue/netdev.hpp"
#include "pmd-glue/paged_pool.hpp"

namespace pollux::pmd {
namespace {

/// What the kernel keeps free in front of a received frame.
constexpr std::size_t kXdpHeadroom = 256;
/// 2,048 in the fill ring whatever the queue's size, and at most as many not yet seen to be sent.
constexpr std::size_t kXdpPacketsHeld = 4096;

}  // namespace

Quirks prepare_af_xdp(const Devargs& devargs, std::size_t max_frame) {
  // The last four came after DPDK 22.11, whose driver refuses them.
  devargs.allow_only({"iface", "start_queue", "queue_count", "xdp_prog", "busy_budget",
                      "force_copy", "use_cni", "use_pinned_map", "dp_path", "mode"});
  if (!devargs.find("iface")) devargs.refuse("it names no interface: add iface=NAME");
  devargs.allow_one_queue("queue_count");
  (void)devargs.number("start_queue", {0, UINT16_MAX}, 0);
  (void)devargs.choice("force_copy", {"0", "1"});
  // With 0, an empty burst can sleep for a second.
  (void)devargs.number("busy_budget", {1, UINT16_MAX}, 0);
  constexpr std::size_t kLargest = kPagedFrameRoom - kXdpHeadroom - RTE_VLAN_HLEN;
  if (max_frame > kLargest) {
    devargs.refuse("a frame must fit in a page: give --mtu " +
                   std::to_string(kLargest - RTE_ETHER_HDR_LEN) + " or less");
  }
  return {.software = true,
          // It reads the whole frame from the first mbuf's own buffer.
          .plain_frames_only = true,
          .packets_held = kXdpPacketsHeld,
          .paged_pool = true};
}

void check_af_xdp_interface(const Devargs& devargs, std::size_t max_frame) {
  const Netdev netdev{devargs};
  const Descriptor probe{socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0)};
  const int on = 1;
  // Where it may not poll busily the driver says nothing, and takes its budget to be 0.
  if (!probe || setsockopt(probe.get(), SOL_SOCKET, SO_PREFER_BUSY_POLL, &on, sizeof on) != 0) {
    devargs.fail(errno == EPERM ? "this user may not poll XDP sockets: run as root, or with "
                                  "CAP_NET_RAW, CAP_NET_ADMIN, CAP_BPF and CAP_IPC_LOCK"
                                : "this kernel cannot poll XDP sockets: use Linux 5.11 or later "
                                  "with CONFIG_XDP_SOCKETS, or net_af_packet");
  }
  netdev.check_carries(max_frame);
  if (const std::size_t queues = netdev.receive_queues();
      queues > 1 && !devargs.find("start_queue")) {
    devargs.fail(netdev.name() + " has " + std::to_string(queues) +
                 " receive queues, and Pollux reads one: leave one with 'ethtool -L', or steer its "
                 "frames to one with 'ethtool -N' and add start_queue=N");
  }
}

}  // namespace pollux::pmd
