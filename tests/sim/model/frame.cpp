#include "tests/sim/model/frame.hpp"

#include <algorithm>
#include <cstring>

namespace pollux::sim {
namespace {

constexpr std::size_t kEtherType = 12;
constexpr std::size_t kIpEcn = Frame::kIpOffset + 1;
constexpr std::size_t kIpLength = Frame::kIpOffset + 2;
constexpr std::size_t kIpProtocol = Frame::kIpOffset + 9;
constexpr std::size_t kIpChecksum = Frame::kIpOffset + 10;
constexpr std::size_t kIpSource = Frame::kIpOffset + 12;
constexpr std::size_t kIpDestination = Frame::kIpOffset + 16;
constexpr std::size_t kUdpLength = Frame::kUdpOffset + 4;
constexpr std::size_t kUdpChecksum = Frame::kUdpOffset + 6;

constexpr std::size_t kIpHeaderBytes = Frame::kUdpOffset - Frame::kIpOffset;
constexpr std::size_t kUdpHeaderBytes = Frame::kPayloadOffset - Frame::kUdpOffset;
constexpr std::uint16_t kTypeIpv4 = 0x0800;
constexpr std::uint8_t kProtocolUdp = 17;
constexpr std::byte kEcnBits{3};

std::uint16_t read16(const Frame& frame, std::size_t offset) {
  return static_cast<std::uint16_t>(std::to_integer<unsigned>(frame.bytes[offset]) << 8U |
                                    std::to_integer<unsigned>(frame.bytes[offset + 1]));
}

void write16(Frame& frame, std::size_t offset, std::size_t value) {
  frame.bytes[offset] = static_cast<std::byte>(value >> 8U);
  frame.bytes[offset + 1] = static_cast<std::byte>(value);
}

Address read_address(const Frame& frame, std::size_t host, std::size_t port) {
  return {Ipv4{std::uint32_t{read16(frame, host)} << 16U | read16(frame, host + 2)},
          read16(frame, port)};
}

pmd::MacAddress read_mac(const Frame& frame, std::size_t offset) {
  pmd::MacAddress mac{};
  std::memcpy(mac.data(), &frame.bytes[offset], mac.size());
  return mac;
}

std::size_t payload_size(const Frame& frame) {
  return std::clamp<std::size_t>(read16(frame, kUdpLength), kUdpHeaderBytes,
                                 frame.bytes.size() - Frame::kUdpOffset) -
         kUdpHeaderBytes;
}

/// The Internet checksum of the bytes from `first` to `last`, on top of `sum`.
std::uint16_t checksum(const Frame& frame, std::size_t first, std::size_t last, std::size_t sum) {
  for (std::size_t at = first; at < last; ++at) {
    sum += std::to_integer<std::size_t>(frame.bytes[at]) << (at % 2 == 0 ? 8U : 0U);
  }
  while (sum > 0xffff) sum = (sum & 0xffffU) + (sum >> 16U);
  return static_cast<std::uint16_t>(~sum);
}

void seal_ip_header(Frame& frame) {
  write16(frame, kIpChecksum, 0);
  write16(frame, kIpChecksum, checksum(frame, Frame::kIpOffset, Frame::kUdpOffset, 0));
}

}  // namespace

pmd::MacAddress Frame::destination_mac() const noexcept { return read_mac(*this, 0); }
pmd::MacAddress Frame::source_mac() const noexcept { return read_mac(*this, 6); }

bool Frame::is_udp() const noexcept {
  return bytes.size() >= kPayloadOffset && read16(*this, kEtherType) == kTypeIpv4 &&
         bytes[kIpProtocol] == std::byte{kProtocolUdp};
}

Address Frame::source() const noexcept { return read_address(*this, kIpSource, kUdpOffset); }

Address Frame::destination() const noexcept {
  return read_address(*this, kIpDestination, kUdpOffset + 2);
}

std::span<std::byte> Frame::payload() noexcept {
  return std::span{bytes}.subspan(kPayloadOffset, payload_size(*this));
}

std::span<const std::byte> Frame::payload() const noexcept {
  return std::span{bytes}.subspan(kPayloadOffset, payload_size(*this));
}

void Frame::resize_payload(std::size_t size) {
  bytes.resize(kPayloadOffset + size);
  write16(*this, kIpLength, kIpHeaderBytes + kUdpHeaderBytes + size);
  write16(*this, kUdpLength, kUdpHeaderBytes + size);
  seal();
}

void Frame::seal() noexcept {
  seal_ip_header(*this);
  write16(*this, kUdpChecksum, 0);
  // The pseudo-header is the two addresses, which lie just before UDP's header, and these.
  const std::size_t rest = std::size_t{kProtocolUdp} + read16(*this, kUdpLength);
  const std::uint16_t sum = checksum(*this, kIpSource, kPayloadOffset + payload_size(*this), rest);
  write16(*this, kUdpChecksum, sum == 0 ? 0xffff : sum);
}

bool Frame::mark_congested() noexcept {
  if (!is_udp() || (bytes[kIpEcn] & kEcnBits) == std::byte{0}) return false;
  bytes[kIpEcn] |= kEcnBits;
  seal_ip_header(*this);
  return true;
}

}  // namespace pollux::sim
