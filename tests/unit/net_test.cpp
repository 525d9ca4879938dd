#include <catch2/catch.hpp>

#include <pollux/error.hpp>

#include "base/bytes.hpp"
#include "net/arp.hpp"
#include "net/checksum.hpp"
#include "tests/support/packets.hpp"

namespace pollux::net {
namespace {

using namespace std::chrono_literals;

constexpr Ipv4 kAlice{0xc0000201};
constexpr Ipv4 kBob{0xc0000202};
constexpr MacAddress kAliceMac{2, 0, 0, 0, 0, 1};
constexpr MacAddress kBobMac{2, 0, 0, 0, 0, 2};
constexpr Instant kNow{1h};

test::Frame datagram_of(std::size_t payload) {
  test::Frame frame = test::pattern(sizeof(DatagramHeaders) + payload);
  auto headers = load<DatagramHeaders>(frame.data());
  headers.ip.checksum = 0;
  headers.udp.checksum = 0;
  headers.udp.length = static_cast<std::uint16_t>(sizeof(UdpHeader) + payload);
  store(frame.data(), headers);
  return frame;
}

/// The ones' complement sum as a remainder, which shares nothing with the code under test.
std::size_t expected_checksum(Bytes bytes, std::size_t sum) {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    sum += std::to_integer<std::size_t>(bytes[at]) * (at % 2 == 0 ? 256 : 1);
  }
  return 0xffff - sum % 0xffff;
}

TEST_CASE("checksums match the definition at every length", "[checksum]") {
  pmd::Pool pool = test::make_pool();
  for (std::size_t payload = 0; payload <= payload_within(1500); ++payload) {
    const test::Frame frame = datagram_of(payload);
    pmd::Packet packet = test::make_packet(pool, frame);
    add_checksums(packet);
    const auto headers = load<DatagramHeaders>(packet.data());
    REQUIRE(headers.ip.checksum.value() ==
            expected_checksum(Bytes{frame}.subspan(14, 20), 0) % 0xffff);
    REQUIRE(headers.udp.checksum.value() ==
            expected_checksum(Bytes{frame}.subspan(26), 17 + 8 + payload));
    REQUIRE(has_valid_checksums(packet));
  }
}

TEST_CASE("any one flipped bit spoils the checksums", "[checksum]") {
  pmd::Pool pool = test::make_pool();
  pmd::Packet packet = test::make_packet(pool, datagram_of(33));
  add_checksums(packet);
  for (std::size_t bit = sizeof(EthernetHeader) * 8; bit < packet.size() * 8; ++bit) {
    packet.bytes()[bit / 8] ^= std::byte{1} << bit % 8;
    REQUIRE(!has_valid_checksums(packet));
    packet.bytes()[bit / 8] ^= std::byte{1} << bit % 8;
  }
}

TEST_CASE("one ARP question and its answer teach both hosts", "[arp]") {
  Arp alice{kAlice, kAliceMac};
  Arp bob{kBob, kBobMac};
  const ArpFrame question = alice.ask(kBob, kNow).value();
  CHECK(question.ethernet.destination == kBroadcast);
  CHECK(!alice.find(kBob));
  CHECK(!alice.is_for_us(question));
  REQUIRE(bob.is_for_us(question));
  const ArpFrame answer = bob.hear(question).value();
  CHECK(answer.ethernet.destination == kAliceMac);
  REQUIRE(alice.is_for_us(answer));
  CHECK(!alice.hear(answer));
  CHECK((alice.find(kBob) == kBobMac));
  CHECK((bob.find(kAlice) == kAliceMac));

  constexpr MacAddress kNewMac{2, 0, 0, 0, 0, 3};
  static_cast<void>(alice.hear(Arp{kBob, kNewMac}.ask(kAlice, kNow).value()));
  CHECK((alice.find(kBob) == kNewMac));
  CHECK(!alice.find(Ipv4{0xc0010202}));
}

TEST_CASE("ARP does not repeat a question at once", "[arp]") {
  Arp alice{kAlice, kAliceMac};
  CHECK(alice.ask(kBob, kNow).has_value());
  CHECK(!alice.ask(kBob, kNow + 10us));
  CHECK(alice.ask(kBob, kNow + 10ms).has_value());
  CHECK(!alice.ask(kAlice, kNow));
}

TEST_CASE("an address is read as it is written", "[address]") {
  CHECK((Address::parse("192.0.2.1:7000", 9) == Address{kAlice, 7000}));
  CHECK((Address::parse("192.0.2.2", 9) == Address{kBob, 9}));
  CHECK(to_string(Address::parse("192.0.2.255:65535")) == "192.0.2.255:65535");
}

TEST_CASE("a wrong address is refused in one line", "[address]") {
  for (const char* text :
       {"", ":1", "192.0.2:1", "192.0.2.256:1", "host:1", "192.0.2.1", "192.0.2.1:", "192.0.2.1:0",
        "192.0.2.1:65536", "192.0.2.1:-1", "192.0.2.1:1x", " 192.0.2.1:1", "192.0.2.1:1\n"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(Address::parse(text), UsageError);
    CHECK_THROWS_WITH(Address::parse(text), !Catch::Contains("\n"));
  }
}

}  // namespace
}  // namespace pollux::net
