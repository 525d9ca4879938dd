#include "net/icmp.hpp"

#include "base/bytes.hpp"
#include "net/checksum.hpp"

namespace pollux::net {
namespace {

struct EchoHeaders {
  static constexpr std::uint8_t kReply = 0;
  static constexpr std::uint8_t kRequest = 8;

  EthernetHeader ethernet;
  Ipv4Header ip;
  std::uint8_t type;
  std::uint8_t code;
  Big16 checksum;
};

}  // namespace

bool answer_ping(pmd::Packet& frame, const DatagramHeaders& blank) noexcept {
  if (frame.bytes().size() < sizeof(EchoHeaders) || !frame.contiguous()) return false;
  auto& headers = *reinterpret_cast<EchoHeaders*>(frame.data());
  const std::size_t size = sizeof(EthernetHeader) + headers.ip.total_length;
  if (!is_whole_packet_for(headers.ethernet, headers.ip, blank) ||
      headers.ip.protocol != Ipv4Header::kIcmp || headers.type != EchoHeaders::kRequest ||
      size < sizeof headers || size > frame.size()) {
    return false;
  }
  const Bytes ip = std::as_bytes(std::span{&headers.ip, 1});
  const Bytes icmp = frame.bytes().first(size).subspan(offsetof(EchoHeaders, type));
  if (checksum_of(ip) != 0 || checksum_of(icmp) != 0) return false;

  frame.resize(size);
  headers.ethernet = {headers.ethernet.source, blank.ethernet.source, EthernetHeader::kIpv4};
  headers.ip.destination = std::exchange(headers.ip.source, blank.ip.source);
  headers.ip.time_to_live = blank.ip.time_to_live;
  headers.type = EchoHeaders::kReply;
  headers.ip.checksum = 0;
  headers.ip.checksum = checksum_of(ip);
  headers.checksum = 0;
  headers.checksum = checksum_of(icmp);
  return true;
}

}  // namespace pollux::net
