#include <catch2/catch.hpp>

#include <atomic>
#include <optional>

#include "base/bytes.hpp"
#include "net/checksum.hpp"
#include "net/interface.hpp"
#include "tests/support/packets.hpp"

namespace pollux::net {
namespace {

constexpr Ipv4 kHere{0xc0000201};
constexpr Ipv4 kNear{0xc0000202};
constexpr Ipv4 kRouter{0xc000027e};
constexpr Ipv4 kFar{0xc0000281};
constexpr Framing kRawFraming{.encapsulation = Encapsulation::ethernet};

MacAddress mac_of(Ipv4 host) { return {2, 0, 0, 0, 0, static_cast<std::uint8_t>(host)}; }

/// An interface on a link whose frames the test carries.
class Station : pmd::Link {
 public:
  Station(Ipv4 host, Framing framing, pmd::LinkTraits traits = {})
      : traits_{with_mac(traits, host)},
        interface{{host, 25, kRouter}, framing, *this, pool, tally} {}

  /// The frame that leaves for a datagram, whose payload is in two mbufs.
  pmd::Packet send(Ipv4 to, Bytes payload) {
    pmd::Packet packet = interface.allocate();
    const std::size_t half = payload.size() / 2;
    copy_bytes(Interface::payload_of(packet), payload.first(half));
    packet.resize(sizeof(DatagramHeaders) + half);
    packet.append(test::make_packet(pool, payload.subspan(half)));
    interface.send({to, 7000, 7001, mac_of(to)}, std::move(packet));
    return next_sent();
  }
  pmd::Packet next_sent() {
    interface.flush({});
    return std::move(sent_);
  }

  /// The payload that comes of a frame, if any.
  std::optional<test::Frame> take(pmd::Packet frame) {
    arrived_ = std::move(frame);
    for (pmd::Packet& packet : interface.receive()) {
      if (interface.open(packet, last))
        return test::Frame{last.payload.begin(), last.payload.end()};
    }
    return std::nullopt;
  }
  [[nodiscard]] std::uint64_t count(Counter counter) const { return tally.read()[counter]; }

 private:
  static pmd::LinkTraits with_mac(pmd::LinkTraits traits, Ipv4 host) {
    traits.mac = mac_of(host);
    return traits;
  }
  [[nodiscard]] pmd::LinkTraits traits() const noexcept override { return traits_; }
  std::size_t receive(std::span<pmd::Packet> packets) noexcept override {
    return (packets.front() = std::move(arrived_)) ? 1 : 0;
  }
  std::size_t transmit(std::span<pmd::Packet> packets) noexcept override {
    sent_ = pool.copy(std::exchange(packets.front(), {}));
    return 1;
  }

  pmd::LinkTraits traits_;

 public:
  pmd::Pool pool = test::make_pool();
  Tally tally;
  Interface interface;
  Datagram last;

 private:
  pmd::Packet arrived_;
  pmd::Packet sent_;
};

std::uint16_t big16_at(const pmd::Packet& frame, std::size_t offset) {
  return load<Big16>(frame.data() + offset);
}

TEST_CASE("a datagram of any length crosses in each framing", "[interface]") {
  const Framing framing{GENERATE(Vlan::none, Vlan{5}),
                        GENERATE(Encapsulation::udp, Encapsulation::ethernet)};
  const bool trusted = GENERATE(false, true);
  Station from{kHere, framing, {.trusted = trusted}};
  Station to{kNear, {.vlan = framing.vlan}, {.trusted = trusted}};
  for (std::size_t size = 0; size <= payload_within(1500); ++size) {
    const test::Frame payload = test::pattern(size);
    pmd::Packet frame = from.send(kNear, payload);
    frame.resize(std::max(frame.size(), kSmallestFrame));
    REQUIRE(to.take(to.pool.copy(frame)) == payload);
  }
  CHECK((to.last.route.address() == Address{kHere, 7001}));
  CHECK(to.last.route.local_port == 7000);
  CHECK((to.last.route.mac == mac_of(kHere)));
}

TEST_CASE("a raw frame has no IP or UDP, and any flipped bit spoils its CRC", "[interface]") {
  Station from{kHere, kRawFraming};
  Station to{kNear, kRawFraming};
  const pmd::Packet frame = from.send(kNear, test::pattern(41));
  CHECK(big16_at(frame, 12) == 0x88b5);
  CHECK(frame.size() == 32 + 41);
  for (std::size_t bit = sizeof(EthernetHeader) * 8; bit < frame.size() * 8; ++bit) {
    pmd::Packet damaged = to.pool.copy(frame);
    damaged.bytes()[bit / 8] ^= std::byte{1} << bit % 8;
    REQUIRE(!to.take(to.pool.copy(damaged)));
  }
  // The check value that CRC catalogues give for CRC-32C.
  CHECK(test::make_chain(to.pool, as_bytes("..123456789"), 5).crc_from(2) == 0xe3069283);
  // What leaves the network must be routed.
  CHECK(big16_at(from.send(kFar, test::pattern(41)), 12) == EthernetHeader::kIpv4);
}

TEST_CASE("a VLAN's frames arrive whether or not the device strips their tags", "[interface]") {
  Station from{kHere, {Vlan{5}}};
  Station untagged{kHere, {}};
  Station to{kNear, {Vlan{5}}};
  Station other{kNear, {GENERATE(Vlan::none, Vlan{6})}};
  const test::Frame payload = test::pattern(40);
  const auto stripped = [&](std::uint16_t control) {
    pmd::Packet frame = untagged.send(kNear, payload);
    frame.mbuf()->ol_flags = RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
    frame.mbuf()->vlan_tci = control;
    return frame;
  };
  CHECK(load<Big32>(from.send(kNear, payload).data() + 12).value() == 0x81000005);

  CHECK(to.take(from.send(kNear, payload)) == payload);
  CHECK(to.take(stripped(0xa005)) == payload);
  CHECK(!to.take(stripped(6)));
  CHECK(!to.take(untagged.send(kNear, payload)));
  CHECK(!other.take(from.send(kNear, payload)));
  CHECK(to.count(Counter::drop_foreign) == 2);
}

TEST_CASE("a device completes the checksum that it is asked for", "[interface]") {
  const Vlan vlan = GENERATE(Vlan::none, Vlan{5});
  Station from{kHere, {vlan}, {.adds_checksums = true}};
  Station to{kNear, {vlan}};
  const test::Frame payload = test::pattern(101);

  // One that claims to, and does not.
  CHECK(!to.take(from.send(kNear, payload)));
  CHECK(to.count(Counter::drop_checksum) == 1);

  pmd::Packet frame = from.send(kNear, payload);
  REQUIRE((frame.mbuf()->ol_flags & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_UDP_CKSUM);
  const auto udp = frame.bytes().subspan(std::size_t{frame.mbuf()->l2_len} + frame.mbuf()->l3_len);
  store(&udp[offsetof(UdpHeader, checksum)], Big16{checksum_of(udp)});
  CHECK(to.take(to.pool.copy(frame)) == payload);
}

TEST_CASE("a device's word on a checksum counts only if it was asked for", "[interface]") {
  const bool asked = GENERATE(false, true);
  Station from{kHere, {}};
  Station to{kNear, {}, {.checks_checksums = asked}};
  const auto damaged = [&](std::uint64_t verdict) {
    pmd::Packet frame = from.send(kNear, test::pattern(40));
    frame.bytes().back() ^= std::byte{1};
    frame.mbuf()->ol_flags = verdict;
    return frame;
  };

  CHECK(to.take(damaged(RTE_MBUF_F_RX_L4_CKSUM_GOOD)).has_value() == asked);
  CHECK(!to.take(damaged(RTE_MBUF_F_RX_L4_CKSUM_BAD)));
  CHECK(!to.take(damaged(RTE_MBUF_F_RX_L4_CKSUM_UNKNOWN)));
}

TEST_CASE("another network's host is found at the gateway", "[interface]") {
  Station here{kHere, {}};
  Station router{kRouter, {}};
  here.interface.ask_for(kFar, {});
  CHECK(!router.take(here.next_sent()));
  CHECK(!here.take(router.next_sent()));

  CHECK((here.interface.find(kFar) == mac_of(kRouter)));
  CHECK(!here.interface.find(kNear));
}

TEST_CASE("an interface announces itself each time that its link comes up", "[interface]") {
  std::atomic<std::uint32_t> times_up = 0;
  Station here{kHere, {}, {.times_up = &times_up}};
  for (const bool comes_up : {false, true, false, true}) {
    if (comes_up) ++times_up;
    here.interface.follow_link();
    const pmd::Packet frame = here.next_sent();
    REQUIRE(static_cast<bool>(frame) == comes_up);
    if (comes_up) CHECK(Ipv4{load<ArpFrame>(frame.data()).target_host.value()} == kHere);
  }
}

}  // namespace
}  // namespace pollux::net
