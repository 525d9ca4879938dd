#pragma once

#include <boost/endian/arithmetic.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>

#include "pmd-glue/link.hpp"

namespace pollux::net {

using pmd::MacAddress;
using Big16 = boost::endian::big_uint16_t;
using Big32 = boost::endian::big_uint32_t;

inline constexpr MacAddress kBroadcast{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
/// Without the frame check sequence.
inline constexpr std::size_t kSmallestFrame = 60;

/// `==` would call `memcmp`.
[[nodiscard]] inline bool is_same(const MacAddress& left, const MacAddress& right) noexcept {
  struct [[gnu::packed]] Halves {
    std::uint32_t high;
    std::uint16_t low;
  };
  const auto one = std::bit_cast<Halves>(left);
  const auto other = std::bit_cast<Halves>(right);
  return one.high == other.high && one.low == other.low;
}

struct EthernetHeader {
  static constexpr std::uint16_t kIpv4 = 0x0800;
  static constexpr std::uint16_t kArp = 0x0806;
  static constexpr std::uint16_t kVlan = 0x8100;
  static constexpr std::uint16_t kRaw = pmd::kRawEtherType;

  MacAddress destination;
  MacAddress source;
  Big16 type;
};

struct Ipv4Header {
  static constexpr std::uint8_t kPlain = 0x45;  // Version 4, no options.
  static constexpr std::uint8_t kEcnCapable = 0b10;
  static constexpr std::uint8_t kEcnCongested = 0b11;
  static constexpr std::uint16_t kDontFragment = 0x4000;
  static constexpr std::uint16_t kFragmentBits = 0x3fff;
  static constexpr std::uint8_t kIcmp = 1;
  static constexpr std::uint8_t kUdp = 17;

  std::uint8_t version_and_length;
  std::uint8_t service;
  Big16 total_length;
  Big16 id;
  Big16 fragment;
  std::uint8_t time_to_live;
  std::uint8_t protocol;
  Big16 checksum;
  Big32 source;
  Big32 destination;
};

struct UdpHeader {
  Big16 source_port;
  Big16 destination_port;
  Big16 length;
  Big16 checksum;
};

struct DatagramHeaders {
  /// For a frame that is long enough.
  [[nodiscard]] static DatagramHeaders& of(const pmd::Packet& frame) noexcept {
    return *reinterpret_cast<DatagramHeaders*>(frame.data());
  }

  /// For a frame of `size` bytes in all.
  void set_lengths(std::size_t size) noexcept {
    ip.total_length = static_cast<std::uint16_t>(size - sizeof ethernet);
    udp.length = static_cast<std::uint16_t>(size - sizeof ethernet - sizeof ip);
  }
  [[nodiscard]] bool has_lengths_of(std::size_t size) const noexcept {
    return ip.total_length == size - sizeof ethernet &&
           udp.length == size - sizeof ethernet - sizeof ip;
  }
  EthernetHeader ethernet;
  Ipv4Header ip;
  UdpHeader udp;
};

/// Whether they start an IP packet, without options and not a fragment, for the host that sends
/// `blank`.
[[nodiscard, gnu::always_inline]] inline bool is_whole_packet_for(
    const EthernetHeader& ethernet, const Ipv4Header& ip, const DatagramHeaders& blank) noexcept {
  return ethernet.type == EthernetHeader::kIpv4 &&
         is_same(ethernet.destination, blank.ethernet.source) &&
         ip.version_and_length == Ipv4Header::kPlain &&
         (ip.fragment & Ipv4Header::kFragmentBits) == 0 && ip.destination == blank.ip.source;
}

struct ArpFrame {
  static constexpr std::uint16_t kEthernet = 1;
  static constexpr std::uint16_t kRequest = 1;
  static constexpr std::uint16_t kReply = 2;

  EthernetHeader ethernet;
  Big16 hardware;
  Big16 protocol;
  std::uint8_t hardware_length;
  std::uint8_t protocol_length;
  Big16 operation;
  MacAddress sender_mac;
  Big32 sender_host;
  MacAddress target_mac;
  Big32 target_host;
};

static_assert(sizeof(DatagramHeaders) == 42 && alignof(DatagramHeaders) == 1);
static_assert(sizeof(ArpFrame) == 42 && alignof(ArpFrame) == 1);

/// The UDP payload that fits in an IP packet of `mtu` bytes.
[[nodiscard]] constexpr std::size_t payload_within(std::size_t mtu) noexcept {
  return mtu - sizeof(Ipv4Header) - sizeof(UdpHeader);
}

}  // namespace pollux::net
