#include "net/raw_ethernet.hpp"

#include "base/bytes.hpp"

namespace pollux::net {
namespace {

struct RawHeaders {
  EthernetHeader ethernet;
  /// Of all that follows it. Ethernet's own is checked and made anew by each switch.
  Big32 crc;
  Big32 source;
  Big32 destination;
  Big16 source_port;
  Big16 destination_port;
  /// Of the payload, since a short frame is padded.
  Big16 length;
};

constexpr std::size_t kCoveredFrom = offsetof(RawHeaders, source);
constexpr std::size_t kSavedBytes = sizeof(DatagramHeaders) - sizeof(RawHeaders);

}  // namespace

bool is_raw(const pmd::Packet& frame) noexcept {
  return frame.bytes().size() >= sizeof(RawHeaders) &&
         load<EthernetHeader>(frame.data()).type == EthernetHeader::kRaw;
}

void make_raw(pmd::Packet& frame) noexcept {
  const DatagramHeaders old = DatagramHeaders::of(frame);
  frame.shrink_front(kSavedBytes);
  store(
      frame.data(),
      RawHeaders{.ethernet = {old.ethernet.destination, old.ethernet.source, EthernetHeader::kRaw},
                 .source = old.ip.source,
                 .destination = old.ip.destination,
                 .source_port = old.udp.source_port,
                 .destination_port = old.udp.destination_port,
                 .length = static_cast<std::uint16_t>(frame.size() - sizeof(RawHeaders))});
  store(frame.data() + offsetof(RawHeaders, crc), Big32{frame.crc_from(kCoveredFrom)});
}

std::optional<Counter> make_datagram(pmd::Packet& frame, const DatagramHeaders& blank) noexcept {
  const auto raw = load<RawHeaders>(frame.data());
  if (!frame.contiguous()) return Counter::drop_length;
  if (sizeof raw + raw.length > frame.size()) return Counter::drop_truncated;
  frame.resize(sizeof raw + raw.length);
  if (frame.crc_from(kCoveredFrom) != raw.crc) return Counter::drop_checksum;

  frame.grow_front(kSavedBytes);
  DatagramHeaders& headers = DatagramHeaders::of(frame) = blank;
  headers.ethernet.destination = raw.ethernet.destination;
  headers.ethernet.source = raw.ethernet.source;
  headers.ip.source = raw.source;
  headers.ip.destination = raw.destination;
  headers.udp.source_port = raw.source_port;
  headers.udp.destination_port = raw.destination_port;
  headers.set_lengths(frame.size());
  return std::nullopt;
}

}  // namespace pollux::net
