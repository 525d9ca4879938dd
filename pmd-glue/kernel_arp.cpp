#include "pmd-glue/kernel_arp.hpp"

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include <pollux/error.hpp>

namespace pollux::pmd {
namespace {

constexpr std::uint32_t kArpFrameBytes = ETH_ZLEN;

template <class Value>
bool set_option(const Descriptor& socket, int level, int name, const Value& value) noexcept {
  return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

/// Passes ARP on our VLAN that is for our address, or that announces its sender's.
bool filter_arp(const Descriptor& socket, const PortNeeds& needs) noexcept {
  constexpr std::uint32_t kTypeAt = 12;
  constexpr std::uint32_t kSenderAt = 28;
  constexpr std::uint32_t kTargetAt = 38;
  // The kernel has already taken the tag out of the frame.
  constexpr auto kHasTag = static_cast<std::uint32_t>(SKF_AD_OFF + SKF_AD_VLAN_TAG_PRESENT);
  constexpr auto kTag = static_cast<std::uint32_t>(SKF_AD_OFF + SKF_AD_VLAN_TAG);
  std::array<sock_filter, 14> program{{
      BPF_STMT(BPF_LD | BPF_H | BPF_ABS, kTypeAt),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_ARP, 0, 11),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kHasTag),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 2, 0),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kTag),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0x0fff),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, needs.vlan, 0, 6),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kSenderAt),
      BPF_STMT(BPF_MISC | BPF_TAX, 0),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kTargetAt),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, std::to_underlying(needs.address), 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, kArpFrameBytes),
      BPF_STMT(BPF_RET | BPF_K, 0),
  }};
  return set_option(socket, SOL_SOCKET, SO_ATTACH_FILTER,
                    sock_fprog{program.size(), program.data()});
}

Descriptor open_arp_socket(unsigned interface, const PortNeeds& needs) {
  // It receives nothing until it is bound.
  Descriptor socket{::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  // Only a socket for every type sees a frame before a VLAN or a bond has taken it.
  const sockaddr_ll address{.sll_family = AF_PACKET,
                            .sll_protocol = rte_cpu_to_be_16(ETH_P_ALL),
                            .sll_ifindex = static_cast<int>(interface)};
  // The card drops the tags that the kernel has no interface for. This ends with the socket.
  const packet_mreq every_vlan{.mr_ifindex = address.sll_ifindex, .mr_type = PACKET_MR_PROMISC};
  if (socket && filter_arp(socket, needs) &&
      set_option(socket, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1) &&
      (needs.vlan == 0 || set_option(socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, every_vlan)) &&
      bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return socket;
  }
  const int cause = errno;
  throw Error{"cannot listen for ARP beside the kernel (" + std::generic_category().message(cause) +
              "): run as root, or with CAP_NET_RAW"};
}

}  // namespace

KernelArp::KernelArp(unsigned interface, const PortNeeds& needs, Pool& pool, const Cpus& cpus,
                     std::function<void()> on_arrival)
    : pool_{pool},
      vlan_{needs.vlan},
      on_arrival_{std::move(on_arrival)},
      socket_{open_arp_socket(interface, needs)},
      bell_{eventfd(0, EFD_CLOEXEC)},
      stop_event_{eventfd(0, EFD_CLOEXEC)} {
  if (!bell_ || !stop_event_)
    throw Error{"this process is out of file descriptors: raise ulimit -n"};
  thread_ = start_thread("pollux-arp", cpus, [this](const std::stop_token& stop) { run(stop); });
}

std::size_t KernelArp::take(std::span<Packet> packets) noexcept {
  const std::size_t count = waiting_.pop(packets);
  if (count == packets.size()) on_arrival_();
  return count;
}

void KernelArp::run(const std::stop_token& stop) {
  const std::stop_callback wake{stop, [this] { eventfd_write(stop_event_.get(), 1); }};
  std::array<pollfd, 2> watched{
      {{.fd = socket_.get(), .events = POLLIN}, {.fd = stop_event_.get(), .events = POLLIN}}};
  while (!stop.stop_requested()) {
    poll(watched.data(), watched.size(), -1);
    std::array<std::byte, kArpFrameBytes> frame{};
    // It fails once each time that the interface goes down.
    if (recv(socket_.get(), frame.data(), frame.size(), 0) <= 0) continue;
    keep(frame);
    on_arrival_();
    eventfd_write(bell_.get(), 1);
  }
}

void KernelArp::keep(std::span<const std::byte> frame) {
  Packet packet = pool_.allocate();
  if (!packet) return;
  packet.resize(frame.size());
  std::ranges::copy(frame, packet.data());
  if (vlan_ != 0) {
    packet.mbuf()->ol_flags |= RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
    packet.mbuf()->vlan_tci = vlan_;
  }
  static_cast<void>(waiting_.push({&packet, 1}));
}

}  // namespace pollux::pmd
