#include "net/arp.hpp"

#include <chrono>
#include <utility>

namespace pollux::net {
namespace {

/// Questions are broadcast, and every flow to a silent host wants to ask.
constexpr Duration kAskingInterval = std::chrono::milliseconds{1};

}  // namespace

std::optional<MacAddress> Arp::find(Ipv4 host) const noexcept {
  if (host == host_) return mac_;
  const Neighbour& neighbour = slot(host);
  if (neighbour.host != host || !neighbour.known) return std::nullopt;
  return neighbour.mac;
}

std::optional<ArpFrame> Arp::ask(Ipv4 host, Instant now) noexcept {
  if (host == host_) return std::nullopt;
  Neighbour& neighbour = slot(host);
  if (neighbour.host != host) {
    neighbour = {.host = host};
  } else if (neighbour.asked_at != Instant{} && now - neighbour.asked_at < kAskingInterval) {
    return std::nullopt;
  }
  neighbour.asked_at = now;
  return frame_to(host, std::nullopt);
}

bool Arp::is_for_us(const ArpFrame& frame) const noexcept {
  return frame.hardware == ArpFrame::kEthernet && frame.protocol == EthernetHeader::kIpv4 &&
         frame.hardware_length == sizeof(MacAddress) && frame.protocol_length == sizeof(Ipv4) &&
         Ipv4{frame.target_host.value()} == host_ &&
         (frame.operation == ArpFrame::kRequest || frame.operation == ArpFrame::kReply);
}

std::optional<ArpFrame> Arp::hear(const ArpFrame& frame) noexcept {
  const Ipv4 sender{frame.sender_host.value()};
  slot(sender) = {.host = sender, .known = true, .mac = frame.sender_mac};
  if (frame.operation != ArpFrame::kRequest) return std::nullopt;
  return frame_to(sender, frame.sender_mac);
}

ArpFrame Arp::frame_to(Ipv4 host, std::optional<MacAddress> mac) const noexcept {
  return {.ethernet = {mac.value_or(kBroadcast), mac_, EthernetHeader::kArp},
          .hardware = ArpFrame::kEthernet,
          .protocol = EthernetHeader::kIpv4,
          .hardware_length = sizeof(MacAddress),
          .protocol_length = sizeof(Ipv4),
          .operation = mac ? ArpFrame::kReply : ArpFrame::kRequest,
          .sender_mac = mac_,
          .sender_host = std::to_underlying(host_),
          .target_mac = mac.value_or(MacAddress{}),
          .target_host = std::to_underlying(host)};
}

}  // namespace pollux::net
