#include "net/checksum.hpp"

#include <boost/endian/conversion.hpp>

#include <cstddef>
#include <span>

#include "net/headers.hpp"

namespace pollux::net {
namespace {

using boost::endian::big_to_native;

constexpr std::uint16_t kAllOnes = 0xffff;

DatagramHeaders& headers_of(const pmd::Packet& frame) noexcept {
  return *reinterpret_cast<DatagramHeaders*>(frame.data());
}

std::uint16_t ip_sum(const DatagramHeaders& headers) noexcept {
  return big_to_native(pmd::ones_complement_sum(std::as_bytes(std::span{&headers.ip, 1})));
}

std::uint16_t udp_sum(const pmd::Packet& frame) noexcept {
  // The pseudo-header's two addresses lie just before the UDP header.
  constexpr std::size_t kAddresses = offsetof(DatagramHeaders, ip) + offsetof(Ipv4Header, source);
  std::uint32_t sum = big_to_native(frame.sum_from(kAddresses));
  sum += Ipv4Header::kUdp + std::uint32_t{headers_of(frame).udp.length};
  sum = (sum & kAllOnes) + (sum >> 16U);
  return static_cast<std::uint16_t>(sum + (sum >> 16U));
}

}  // namespace

void add_checksums(pmd::Packet& frame) noexcept {
  DatagramHeaders& headers = headers_of(frame);
  headers.ip.checksum = static_cast<std::uint16_t>(~ip_sum(headers));
  const auto udp = static_cast<std::uint16_t>(~udp_sum(frame));
  headers.udp.checksum = udp == 0 ? kAllOnes : udp;  // Zero would mean that there is none.
}

bool has_valid_checksums(const pmd::Packet& frame) noexcept {
  const DatagramHeaders& headers = headers_of(frame);
  return headers.udp.checksum != 0 && ip_sum(headers) == kAllOnes && udp_sum(frame) == kAllOnes;
}

}  // namespace pollux::net
