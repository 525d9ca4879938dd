#include "card.hpp"

#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/bytes.hpp"

namespace pollux::test {
namespace {

/// MLX5_TX_COMP_THRESH.
constexpr std::size_t kSegmentsPerCompletion = 32;
constexpr std::uint16_t kEveryEtherType = 3;

std::map<std::uint16_t, Card*> hub;

ifreq ask_kernel(const Descriptor& socket, unsigned long request, const std::string& interface,
                 int mtu = 0) {
  ifreq answer{};
  interface.copy(answer.ifr_name, sizeof answer.ifr_name - 1);
  answer.ifr_mtu = mtu;
  if (ioctl(socket.get(), request, &answer) != 0) throw std::runtime_error{"no " + interface};
  return answer;
}

bool matches(const Card::Rule& rule, const Frame& frame) {
  if (frame.size() < rule.mask.size()) return false;
  for (std::size_t i = 0; i < rule.mask.size(); ++i) {
    if (((frame[i] ^ rule.value[i]) & rule.mask[i]) != std::byte{}) return false;
  }
  return true;
}

/// Where the frame's IP header is, if it holds UDP.
std::optional<std::size_t> find_datagram(const Frame& frame) {
  const auto type_before = [&](std::size_t at) {
    return rte_be_to_cpu_16(load<std::uint16_t>(&frame.at(at - 2)));
  };
  std::size_t at = RTE_ETHER_HDR_LEN;
  if (type_before(at) == RTE_ETHER_TYPE_VLAN) at += RTE_VLAN_HLEN;
  if (type_before(at) != RTE_ETHER_TYPE_IPV4) return std::nullopt;
  if (load<rte_ipv4_hdr>(&frame.at(at)).next_proto_id != IPPROTO_UDP) return std::nullopt;
  return at;
}

/// Puts in the right UDP checksum, and says whether it was there already.
bool correct_checksum(Frame& frame, std::size_t ip_at) {
  const auto ip = load<rte_ipv4_hdr>(&frame[ip_at]);
  std::byte* const udp = &frame[ip_at + sizeof ip];
  std::byte* const field = udp + offsetof(rte_udp_hdr, dgram_cksum);
  const auto before = load<std::uint16_t>(field);
  store(field, std::uint16_t{0});
  const std::uint16_t right = rte_ipv4_udptcp_cksum(&ip, udp);
  store(field, right);
  return before == right;
}

/// 0 for an item that Pollux must not use. mlx5 has none for ARP.
std::size_t header_size(rte_flow_item_type type) {
  switch (type) {
    case RTE_FLOW_ITEM_TYPE_ETH: return sizeof(rte_ether_hdr);
    case RTE_FLOW_ITEM_TYPE_VLAN: return sizeof(rte_vlan_hdr);
    case RTE_FLOW_ITEM_TYPE_IPV4: return sizeof(rte_ipv4_hdr);
    case RTE_FLOW_ITEM_TYPE_UDP: return sizeof(rte_udp_hdr);
    default: return 0;
  }
}

void append_header(Frame& bytes, const void* item, std::size_t size) {
  bytes.resize(bytes.size() + size);
  if (item != nullptr) std::memcpy(&bytes[bytes.size() - size], item, size);
}

}  // namespace

Card::Card(std::uint16_t port_id, std::string name)
    : port{port_id}, interface{std::move(name)}, kernel_{socket(AF_PACKET, SOCK_RAW, 0)} {
  const sockaddr_ll address{
      .sll_family = AF_PACKET,
      .sll_protocol = rte_cpu_to_be_16(kEveryEtherType),
      .sll_ifindex = ask_kernel(kernel_, SIOCGIFINDEX, interface + "-card").ifr_ifindex};
  if (bind(kernel_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error{"cannot bind to " + interface + "-card"};
  }
  const ifreq answer = ask_kernel(kernel_, SIOCGIFHWADDR, interface);
  std::memcpy(mac.data(), answer.ifr_hwaddr.sa_data, mac.size());
  const auto guard = lock();
  hub[port] = this;
}

Card::~Card() {
  const auto guard = lock();
  hub.erase(port);
}

Card& Card::at(std::uint16_t port_id) {
  const auto guard = lock();
  return *hub.at(port_id);
}

std::unique_lock<std::recursive_mutex> Card::lock() {
  static std::recursive_mutex mutex;
  return std::unique_lock{mutex};
}

void Card::arrive(const Frame& frame) {
  const auto guard = lock();
  if (!up) return;
  const auto rule =
      std::ranges::find_if(rules, [&](const Rule& each) { return matches(each, frame); });
  if (rule == rules.end() && (isolated || !started)) {
    send(kernel_.get(), frame.data(), frame.size(), 0);
    return;
  }
  Queue& queue = queues.at(rule == rules.end() ? 0 : rule->queue);
  queue.arrived.push_back(frame);
  if (std::exchange(queue.armed, false)) eventfd_write(queue.interrupt.get(), 1);
}

std::optional<Frame> Card::from_kernel() const {
  Frame frame(RTE_ETHER_MAX_LEN);
  const ssize_t size = recv(kernel_.get(), frame.data(), frame.size(), MSG_DONTWAIT);
  if (size <= 0) return std::nullopt;
  frame.resize(static_cast<std::size_t>(size));
  return frame;
}

void Card::set_link(bool is_up) {
  const auto guard = lock();
  up = is_up;
  if (conf.intr_conf.lsc != 0 && on_link != nullptr) {
    on_link(port, RTE_ETH_EVENT_INTR_LSC, on_link_argument, nullptr);
  }
}

std::uint16_t Card::kernel_mtu() const {
  return static_cast<std::uint16_t>(ask_kernel(kernel_, SIOCGIFMTU, interface).ifr_mtu);
}

void Card::set_kernel_mtu(std::uint16_t mtu) const {
  ask_kernel(kernel_, SIOCSIFMTU, interface, mtu);
}

std::uint16_t Card::receive(Queue& queue, std::span<rte_mbuf*> mbufs) const {
  const auto guard = lock();
  std::uint16_t count = 0;
  for (; count < mbufs.size() && !queue.arrived.empty(); queue.arrived.pop_front()) {
    pmd::Packet packet{rte_pktmbuf_alloc(queue.pool)};
    if (!packet) break;
    Frame& frame = queue.arrived.front();
    packet.resize(frame.size());
    std::ranges::copy(frame, packet.data());
    const std::optional<std::size_t> ip_at = find_datagram(frame);
    if ((conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_CHECKSUM) != 0 && ip_at &&
        correct_checksum(frame, *ip_at)) {
      packet.mbuf()->ol_flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
    }
    mbufs[count++] = packet.release();
  }
  return count;
}

void Card::transmit(Queue& queue, std::span<rte_mbuf*> mbufs) {
  const auto guard = lock();
  if (mbufs.empty()) return;
  queue.completed.clear();
  for (rte_mbuf* const mbuf : mbufs) {
    const Frame frame = read(queue.held.emplace_back(mbuf));
    for (const auto& [id, card] : hub) {
      if (up && card != this) card->arrive(frame);
    }
  }
  std::size_t segments = 0;
  for (const pmd::Packet& packet : queue.held) segments += packet.mbuf()->nb_segs;
  if (segments >= kSegmentsPerCompletion) std::swap(queue.held, queue.completed);
}

Frame Card::read(const pmd::Packet& packet) {
  const rte_mbuf& head = *packet.mbuf();
  const bool takes_chains = (conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS) != 0;
  if (head.nb_segs > (takes_chains ? max_segments : 1)) abuses.emplace_back("too many segments");
  check_keys(packet, "sent without a key");
  for (const rte_mbuf* segment = &head; segment != nullptr; segment = segment->next) {
    if (RTE_MBUF_HAS_EXTBUF(segment)) lent_bytes_sent += segment->data_len;
  }
  Frame frame(std::max<std::size_t>(packet.size(), RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN));
  packet.copy_to(frame.data());
  if ((head.ol_flags & RTE_MBUF_F_TX_L4_MASK) == 0) return frame;
  if ((conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM) == 0 ||
      find_datagram(frame) != std::size_t{head.l2_len}) {
    abuses.emplace_back("a checksum that it cannot make");
  } else {
    correct_checksum(frame, head.l2_len);
    ++checksums_added;
  }
  return frame;
}

void Card::unmap(const void* address) {
  const auto guard = lock();
  std::erase_if(keys, [address](std::span<std::byte> key) { return key.data() == address; });
  for (const Queue& queue : queues) {
    for (const pmd::Packet& packet : queue.held) check_keys(packet, "unmapped while held");
  }
}

void Card::check_keys(const pmd::Packet& packet, const char* abuse) {
  for (const rte_mbuf* segment = packet.mbuf(); segment != nullptr; segment = segment->next) {
    if (!has_key_for(*segment)) abuses.emplace_back(abuse);
  }
}

bool Card::has_key_for(const rte_mbuf& segment) const {
  const auto* const first = rte_pktmbuf_mtod(&segment, const std::byte*);
  return !RTE_MBUF_HAS_EXTBUF(&segment) || std::ranges::any_of(keys, [&](std::span<std::byte> key) {
    return key.data() <= first && first + segment.data_len <= key.data() + key.size();
  });
}

std::optional<Card::Rule> Card::translate(const rte_flow_attr& attributes,
                                          const rte_flow_item* pattern,
                                          const rte_flow_action* actions) const {
  if (attributes.group != 0 || attributes.ingress == 0 || rules.size() >= max_rules ||
      actions[0].type != RTE_FLOW_ACTION_TYPE_QUEUE ||
      actions[1].type != RTE_FLOW_ACTION_TYPE_END) {
    return std::nullopt;
  }
  Rule rule{.queue = static_cast<const rte_flow_action_queue*>(actions[0].conf)->index};
  if (rule.queue >= queues.size()) return std::nullopt;
  for (; pattern->type != RTE_FLOW_ITEM_TYPE_END; ++pattern) {
    const std::size_t size = header_size(pattern->type);
    if (size == 0 || pattern->last != nullptr) return std::nullopt;
    if (pattern->type == RTE_FLOW_ITEM_TYPE_UDP) {
      const std::size_t protocol_at =
          rule.mask.size() - sizeof(rte_ipv4_hdr) + offsetof(rte_ipv4_hdr, next_proto_id);
      rule.value.at(protocol_at) = std::byte{IPPROTO_UDP};
      rule.mask.at(protocol_at) = std::byte{UINT8_MAX};
    }
    // Each item starts with its header as on the wire.
    append_header(rule.value, pattern->spec, size);
    append_header(rule.mask, pattern->mask, size);
  }
  return rule;
}

}  // namespace pollux::test
