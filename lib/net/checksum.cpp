#include "net/checksum.hpp"

#include <boost/endian/conversion.hpp>

#include <span>

namespace pollux::net {
namespace {

using boost::endian::big_to_native;

constexpr std::uint16_t kAllOnes = 0xffff;
/// The pseudo-header's two addresses lie just before the UDP header.
constexpr std::size_t kAddressesAt = offsetof(DatagramHeaders, ip) + offsetof(Ipv4Header, source);

std::uint16_t ip_checksum(const DatagramHeaders& headers) noexcept {
  return checksum_of(std::as_bytes(std::span{&headers.ip, 1}));
}

/// Adds the rest of the pseudo-header to a sum that has the addresses.
std::uint16_t udp_sum(const DatagramHeaders& headers, std::uint16_t from_addresses) noexcept {
  std::uint32_t sum = big_to_native(from_addresses);
  sum += Ipv4Header::kUdp + std::uint32_t{headers.udp.length};
  sum = (sum & kAllOnes) + (sum >> 16U);
  return static_cast<std::uint16_t>(sum + (sum >> 16U));
}

}  // namespace

std::uint16_t checksum_of(std::span<const std::byte> bytes) noexcept {
  return static_cast<std::uint16_t>(~big_to_native(pmd::ones_complement_sum(bytes)));
}

void add_checksums(pmd::Packet& frame) noexcept {
  DatagramHeaders& headers = DatagramHeaders::of(frame);
  headers.ip.checksum = ip_checksum(headers);
  const auto udp = static_cast<std::uint16_t>(~udp_sum(headers, frame.sum_from(kAddressesAt)));
  headers.udp.checksum = udp == 0 ? kAllOnes : udp;  // Zero would mean that there is none.
}

void offload_checksums(pmd::Packet& frame, std::size_t ethernet_bytes) noexcept {
  DatagramHeaders& headers = DatagramHeaders::of(frame);
  headers.ip.checksum = ip_checksum(headers);
  headers.udp.checksum = udp_sum(
      headers, pmd::ones_complement_sum(frame.bytes().subspan(kAddressesAt, 2 * sizeof(Big32))));
  frame.offload_checksum(ethernet_bytes, sizeof(Ipv4Header));
}

bool has_valid_checksums(const pmd::Packet& frame, bool believe_device) noexcept {
  const DatagramHeaders& headers = DatagramHeaders::of(frame);
  if (ip_checksum(headers) != 0) return false;
  // Devices pass a datagram that has no checksum.
  if (believe_device && headers.udp.checksum != 0 && frame.is_vouched_for()) return true;
  return udp_sum(headers, frame.sum_from(kAddressesAt)) == kAllOnes;
}

}  // namespace pollux::net
