// tests/system/mlx5_test.cpp runs these in a namespace where the kernel has 192.0.2.100 on cx0.

#include "pmd-glue/port.hpp"

#include <linux/capability.h>
#include <poll.h>
#include <rte_arp.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <catch2/catch.hpp>
#include <chrono>
#include <thread>

#include "base/bytes.hpp"
#include "base/mapping.hpp"
#include "base/steering.hpp"
#include "card.hpp"

namespace pollux::test {
namespace {

using Catch::Contains;

constexpr Ipv4 kOurs{RTE_IPV4(192, 0, 2, 1)};
constexpr Ipv4 kStranger{RTE_IPV4(192, 0, 2, 50)};
constexpr Ipv4 kKernels{RTE_IPV4(192, 0, 2, 100)};
constexpr pmd::MacAddress kStrangersMac{2, 0, 0, 0, 0, 50};
constexpr pmd::MacAddress kEveryone{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
constexpr std::size_t kShortest = 60;

rte_be32_t on_wire(Ipv4 host) { return rte_cpu_to_be_32(static_cast<std::uint32_t>(host)); }

template <class Condition>
bool eventually(Condition condition) {
  for (int waited = 0; waited < 15'000; ++waited) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return false;
}

template <class... Headers>
Frame frame_to(const pmd::MacAddress& mac, std::uint16_t vlan, std::uint16_t type,
               const Headers&... headers) {
  Frame frame(kShortest + RTE_VLAN_HLEN);
  std::byte* end = store(store(frame.data(), mac), kStrangersMac);
  if (vlan != 0) {
    end = store(store(end, rte_cpu_to_be_16(RTE_ETHER_TYPE_VLAN)), rte_cpu_to_be_16(vlan));
  }
  end = store(end, rte_cpu_to_be_16(type));
  ((end = store(end, headers)), ...);
  return frame;
}

Frame question_for(Ipv4 host, std::uint16_t vlan = 0) {
  rte_arp_hdr arp{rte_cpu_to_be_16(RTE_ARP_HRD_ETHER), rte_cpu_to_be_16(RTE_ETHER_TYPE_IPV4),
                  sizeof(pmd::MacAddress), sizeof host, rte_cpu_to_be_16(RTE_ARP_OP_REQUEST)};
  std::ranges::copy(kStrangersMac, arp.arp_data.arp_sha.addr_bytes);
  arp.arp_data.arp_sip = on_wire(kStranger);
  arp.arp_data.arp_tip = on_wire(host);
  return frame_to(kEveryone, vlan, RTE_ETHER_TYPE_ARP, arp);
}

std::uint16_t plug_in_null() {
  static unsigned count = 0;
  const std::string name = "net_null" + std::to_string(count++);
  std::uint16_t id = 0;
  REQUIRE(rte_dev_probe(name.c_str()) == 0);
  REQUIRE(rte_eth_dev_get_port_by_name(name.c_str(), &id) == 0);
  return id;
}

/// A port on a card.
struct Bench : Pinned {
  ~Bench() {
    CHECK(card.abuses.empty());
    card.set_kernel_mtu(RTE_ETHER_MTU);
  }

  void start() {
    pool.emplace(pmd::Pool::Shape{2048, pmd::frame_room_for(card.port, quirks, needs.max_frame)});
    port.emplace(card.port, quirks, *pool, needs);
  }

  [[nodiscard]] Frame packet_to(Ipv4 host, std::uint8_t protocol, std::uint16_t to_port,
                                std::uint16_t vlan) const {
    rte_ipv4_hdr ip{};
    ip.version_ihl = RTE_IPV4_VHL_DEF;
    ip.total_length = rte_cpu_to_be_16(sizeof ip + sizeof(rte_udp_hdr));
    ip.time_to_live = 1;
    ip.next_proto_id = protocol;
    ip.src_addr = on_wire(kStranger);
    ip.dst_addr = on_wire(host);
    ip.hdr_checksum = rte_ipv4_cksum(&ip);
    const rte_udp_hdr udp{1, rte_cpu_to_be_16(to_port), rte_cpu_to_be_16(sizeof(rte_udp_hdr)), 0};
    return frame_to(card.mac, vlan, RTE_ETHER_TYPE_IPV4, ip, udp);
  }

  /// Which queue gets `frame`, if any does.
  std::optional<std::size_t> queue_for(const Frame& frame) {
    card.arrive(frame);
    for (std::size_t i = 0; i < port->queues().size(); ++i) {
      std::array<pmd::Packet, pmd::kBurst> received;
      if (port->queues()[i].receive(received) == 1 && bytes_of(received[0]) == frame) return i;
    }
    return std::nullopt;
  }

  pmd::QueuePair& first() { return port->queues().front(); }

  const pmd::Eal& eal = start_eal();
  Card card{plug_in_null(), "cx0"};
  /// Without this one, the card stands for a NIC that is all ours.
  pmd::Quirks quirks{.bifurcated = true};
  pmd::Port::Needs needs{.address = kOurs};
  std::optional<pmd::Pool> pool;
  std::optional<pmd::Port> port;
};

TEST_CASE_METHOD(Bench, "the kernel keeps its ARP and its UDP", "[port]") {
  start();
  const Descriptor listener{socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0)};
  const sockaddr_in address{AF_INET, rte_cpu_to_be_16(53), {on_wire(kKernels)}};
  REQUIRE(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);

  card.arrive(question_for(kKernels));
  card.arrive(packet_to(kKernels, IPPROTO_UDP, 53, 0));

  CHECK(eventually([&] {
    const std::optional<Frame> frame = card.from_kernel();
    return frame && load<pmd::MacAddress>(frame->data()) == kStrangersMac &&
           load<rte_arp_hdr>(frame->data() + RTE_ETHER_HDR_LEN).arp_data.arp_sip ==
               on_wire(kKernels);
  }));
  CHECK(eventually([&] { return recv(listener.get(), nullptr, 0, 0) == 0; }));
}

TEST_CASE_METHOD(Bench, "the rules take Pollux's frames and no others", "[port]") {
  const std::uint16_t vlan = needs.vlan = GENERATE(as<std::uint16_t>{}, 0, 7);
  start();

  CHECK(queue_for(packet_to(kOurs, IPPROTO_UDP, 7, vlan)) == 0);
  CHECK(queue_for(packet_to(kOurs, IPPROTO_ICMP, 0, vlan)) == 0);
  CHECK(queue_for(frame_to(card.mac, vlan, pmd::kRawEtherType)) == 0);

  for (const std::uint8_t protocol :
       std::array<std::uint8_t, 3>{IPPROTO_UDP, IPPROTO_ICMP, IPPROTO_TCP}) {
    CHECK_FALSE(queue_for(packet_to(kKernels, protocol, 22, vlan)));
    CHECK_FALSE(queue_for(packet_to(kOurs, protocol, 7, 8)));
  }
  CHECK_FALSE(queue_for(packet_to(kOurs, IPPROTO_UDP, 7, vlan == 0 ? 7 : 0)));
  CHECK_FALSE(queue_for(frame_to(kStrangersMac, vlan, pmd::kRawEtherType)));
  CHECK_FALSE(queue_for(frame_to(card.mac, vlan, RTE_ETHER_TYPE_IPV6)));
}

TEST_CASE_METHOD(Bench, "ARP for our address comes through the kernel, and wakes us", "[port]") {
  const std::uint16_t vlan = needs.vlan = GENERATE(as<std::uint16_t>{}, 0, 7);
  start();
  first().interrupt().enable();

  card.arrive(question_for(kKernels, vlan));
  card.arrive(question_for(kOurs, 8));
  card.arrive(question_for(kOurs, vlan == 0 ? 7 : 0));
  card.arrive(question_for(kOurs, vlan));

  pollfd interrupt{.fd = first().interrupt().fd(), .events = POLLIN};
  REQUIRE(::poll(&interrupt, 1, 15'000) == 1);
  std::array<pmd::Packet, pmd::kBurst> received;
  REQUIRE(first().receive(received) == 1);
  Frame untagged = question_for(kOurs);
  untagged.resize(kShortest);
  CHECK(bytes_of(received[0]) == untagged);
  CHECK(received[0].stripped_tag().value_or(0) == vlan);
}

TEST_CASE_METHOD(Bench, "each UDP port comes to its engine's queue", "[port]") {
  needs.queues = GENERATE(as<std::size_t>{}, 2, 3, 4);
  quirks.bifurcated = GENERATE(true, false);
  start();

  REQUIRE(port->queues().size() == needs.queues);
  CHECK_THAT(port->summary(), Contains("steered by rule"));
  for (std::uint16_t to_port = 49'100; to_port < 49'230; ++to_port) {
    REQUIRE(queue_for(packet_to(kOurs, IPPROTO_UDP, to_port, 0)) ==
            engine_for(to_port, needs.queues));
  }
  CHECK(queue_for(packet_to(kOurs, IPPROTO_ICMP, 1, 0)) == 0);
}

TEST_CASE_METHOD(Bench, "with too few rules to steer, all comes to the first queue", "[port]") {
  needs.queues = 3;
  card.max_rules = 10;
  start();

  CHECK_THAT(port->summary(), Contains("3 queue pairs with hand-over"));
  for (std::uint16_t to_port = 0; to_port < kMaxEngines; ++to_port) {
    REQUIRE(queue_for(packet_to(kOurs, IPPROTO_UDP, to_port, 0)) == 0);
  }
}

TEST_CASE_METHOD(Bench, "a card that refuses the rules is stopped", "[port]") {
  card.max_rules = 2;
  CHECK_THROWS_WITH(start(), Contains("cannot pick out our frames (no such rule)"));
  CHECK_FALSE(card.started);
}

TEST_CASE_METHOD(Bench, "the kernel's MTU is left alone", "[port]") {
  SECTION("when it is larger") {
    card.set_kernel_mtu(9000);
    start();
    CHECK(card.kernel_mtu() == 9000);
  }
  SECTION("when it is too small") {
    needs.max_frame = 9014;
    CHECK_THROWS_WITH(start(), Contains("ip link set dev cx0 mtu 9000"));
    CHECK(card.kernel_mtu() == 1500);
  }
}

TEST_CASE_METHOD(Bench, "the kernel's own address is refused", "[port]") {
  needs.address = kKernels;
  CHECK_THROWS_WITH(start(), Contains("192.0.2.100 is the kernel's own, on cx0"));
}

TEST_CASE_METHOD(Bench, "a missing right is named", "[port]") {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> rights{};
  REQUIRE(syscall(SYS_capget, &header, rights.data()) == 0);
  auto fewer = rights;
  fewer[0].effective &= ~(1U << CAP_NET_RAW);
  REQUIRE(syscall(SYS_capset, &header, fewer.data()) == 0);

  CHECK_THROWS_WITH(start(), Contains("lacks: CAP_NET_RAW") && !Contains("CAP_NET_ADMIN"));

  REQUIRE(syscall(SYS_capset, &header, rights.data()) == 0);
}

TEST_CASE_METHOD(Bench, "a held loan is pushed out by further frames", "[port]") {
  start();
  const Mapping memory{kPage};
  const std::shared_ptr<void> mapping = first().map({memory.data(), memory.size()});
  pmd::Packet packet = make_packet(*pool, frame_to(kStrangersMac, 0, pmd::kRawEtherType));
  pmd::Packet lent = pool->allocate();
  first().loans().lend(lent, {memory.data(), 1000});
  packet.append(std::move(lent));
  REQUIRE(first().transmit({&packet, 1}) == 1);

  const pmd::Loans::Ticket ticket = first().loans().ticket();
  int fillers = 0;
  while (fillers < 100 && !first().loans().are_back(ticket)) ++fillers;

  // 30 fill the batch, and one more finds its completion.
  CHECK(fillers == 31);
  CHECK(card.lent_bytes_sent == 1000);
}

TEST_CASE_METHOD(Bench, "a chain that is too long for the driver is copied", "[port]") {
  card.max_segments = 2;
  start();
  const Frame frame = pattern(200);
  std::array packets{make_chain(*pool, frame, 60), make_chain(*pool, frame, 60)};
  packets[1].append(make_packet(*pool, frame));

  REQUIRE(first().transmit(packets) == 2);
  CHECK(card.queues[0].held.at(0).mbuf()->nb_segs == 2);
  CHECK(card.queues[0].held.at(1).bytes().size() == 400);
}

TEST_CASE_METHOD(Bench, "a link that is down at the start is followed", "[port]") {
  card.up = false;
  start();
  CHECK_THAT(port->summary(), Contains("link events, link down"));
  const std::atomic<std::uint32_t>& times_up = *port->traits().times_up;
  REQUIRE(times_up == 1);

  card.set_link(true);

  CHECK(eventually([&] { return times_up == 2; }));
}

TEST_CASE_METHOD(Bench, "a link that is down is taken for the card's fastest", "[port]") {
  card.up = GENERATE(true, false);
  start();

  CHECK(port->traits().bits_per_second == (card.up ? 25'000'000'000U : 100'000'000'000U));
}

TEST_CASE_METHOD(Bench, "a link is polled where its events cannot be trusted", "[port]") {
  static std::atomic<int> member{0};
  quirks = {.way_out = [](std::uint16_t) { return member.load(); }};
  start();
  CHECK_THAT(port->summary(), Contains("receive interrupts, link polling"));

  ++member;

  CHECK(eventually([&] { return *port->traits().times_up == 2; }));
}

TEST_CASE_METHOD(Bench, "a NIC that is all ours is told of our MTU and VLAN", "[port]") {
  quirks = {};
  needs.vlan = 7;
  needs.max_frame = 9014;
  card.filters_vlans = GENERATE(true, false);
  start();

  CHECK_FALSE(card.isolated);
  CHECK(card.kernel_mtu() == 9000);
  CHECK(card.vlan == (card.filters_vlans ? 7 : 0));
  CHECK(card.promiscuous == !card.filters_vlans);
}

TEST_CASE_METHOD(Bench, "a frame that the driver's preparation rejects is not sent", "[port]") {
  start();
  rte_eth_fp_ops[card.port].tx_pkt_prepare = [](void*, rte_mbuf**, std::uint16_t count) {
    return static_cast<std::uint16_t>(count - 1);
  };
  std::array packets{make_packet(*pool, pattern(60)), make_packet(*pool, pattern(60))};

  CHECK(first().transmit(packets) == 1);
  CHECK(packets[1]);
}

TEST_CASE("a port takes only what its driver offers, and what is safe", "[port]") {
  const std::uint32_t flags = RTE_ETH_DEV_INTR_LSC;
  rte_eth_dev_info all{};
  all.dev_flags = &flags;
  all.rx_offload_capa = all.tx_offload_capa = UINT64_MAX;
  all.max_rx_queues = 8;
  all.max_tx_queues = 3;
  const pmd::PortNeeds needs{.max_frame = 9014, .queues = 4, .vlan = 7};
  const auto offloads = [](const pmd::Choices& choices) {
    return choices.adds_checksums() || choices.checks_checksums();
  };

  const auto nic = pmd::Choices::make(all, 1500, {}, needs);
  CHECK(nic.queues == 3);
  CHECK(nic.mtu == 9000);
  CHECK(nic.receive_offloads == (RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_VLAN_FILTER));
  CHECK(nic.transmit_offloads == (RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_UDP_CKSUM));
  CHECK(nic.configuration(false).intr_conf.lsc == 1);
  CHECK(nic.configuration(true).intr_conf.lsc == 0);

  const auto bare = pmd::Choices::make({}, 1500, {}, needs);
  CHECK((bare.receive_offloads | bare.transmit_offloads) == 0);
  CHECK(bare.max_segments == 1);
  CHECK_FALSE(bare.link_events);

  const auto software = pmd::Choices::make(all, 1500, {.software = true}, needs);
  CHECK(software.queues == 1);
  CHECK(software.mtu == 1500);
  CHECK_FALSE(offloads(software));
  CHECK(offloads(pmd::Choices::make(all, 1500, {.software = true, .checksums = true}, needs)));
  CHECK_FALSE(offloads(pmd::Choices::make(all, 1500, {.trusted = true}, needs)));
  CHECK_FALSE(offloads(pmd::Choices::make(all, 1500, {}, {.offload = false})));
}

}  // namespace
}  // namespace pollux::test
