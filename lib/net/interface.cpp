#include "net/interface.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/bytes.hpp"
#include "net/checksum.hpp"
#include "net/icmp.hpp"
#include "net/raw_ethernet.hpp"

namespace pollux::net {
namespace {

/// A link that takes nothing for this long is down. Its frames are then dropped, so that timers and
/// the loopback go on.
constexpr Duration kStallLimit = std::chrono::milliseconds{100};

constexpr std::uint8_t kTimeToLive = 64;

}  // namespace

Interface::Interface(Subnet subnet, Framing framing, pmd::Link& link, pmd::Pool& pool, Tally& tally,
                     const Seat& seat)
    : link_{&link},
      loans_{link.loans()},
      pool_{pool},
      tally_{tally},
      subnet_{subnet},
      traits_{link.traits()},
      blank_{.ethernet = {{}, traits_.mac, EthernetHeader::kIpv4},
             .ip = {.version_and_length = Ipv4Header::kPlain,
                    .service = Ipv4Header::kEcnCapable,
                    .fragment = Ipv4Header::kDontFragment,
                    .time_to_live = kTimeToLive,
                    .protocol = Ipv4Header::kUdp,
                    .source = std::to_underlying(subnet.host)},
             .udp = {}},
      framing_{framing},
      seals_{!traits_.trusted || framing.vlan != Vlan::none ||
             framing.encapsulation != Encapsulation::udp || seat.crew != nullptr},
      sent_{seat.has_queue ? Counter::frames_sent : Counter::frames_handed_over},
      seat_{seat},
      arp_{subnet.host, traits_.mac},
      own_link_{link} {}

void Interface::receive_loopback() noexcept {
  const std::span<pmd::Packet> frames = loopback_.front();
  if (wiretap_ != nullptr) [[unlikely]]
    wiretap_->see_loopback(frames);
  std::ranges::move(frames, received_.data() + received_count_);
  received_count_ += frames.size();
  loopback_.shift(frames.size());
  tally_.add(Counter::frames_sent, frames.size());
  tally_.add(Counter::frames_received, frames.size());
}

[[gnu::noinline]] void Interface::unseal_burst() noexcept {
  std::size_t kept = 0;
  for (pmd::Packet& slot : std::span{received_}.first(received_count_)) {
    if (pmd::Packet frame = std::move(slot); unseal(frame)) received_[kept++] = std::move(frame);
  }
  received_count_ = kept;
}

bool Interface::unseal(pmd::Packet& frame) noexcept {
  if (!remove_tag(frame, framing_.vlan)) return drop(Counter::drop_foreign);
  if (is_raw(frame)) return unseal_raw(frame);
  // These are left for `open`.
  if (traits_.trusted || !is_datagram(frame) || fault_in_lengths(frame)) return true;
  return remove_checksums(frame);
}

bool Interface::unseal_raw(pmd::Packet& frame) noexcept {
  const std::optional<Counter> fault = make_datagram(frame, blank_);
  return !fault || drop(*fault);
}

[[gnu::noinline]] bool Interface::remove_checksums(pmd::Packet& frame) noexcept {
  DatagramHeaders& headers = DatagramHeaders::of(frame);
  if (!frame.contiguous()) return drop(Counter::drop_length);
  frame.resize(sizeof(EthernetHeader) + headers.ip.total_length);
  if (!has_valid_checksums(frame, traits_.checks_checksums)) return drop(Counter::drop_checksum);
  headers.ip.id = headers.ip.checksum = headers.udp.checksum = 0;
  return true;
}

[[gnu::noinline]] bool Interface::open_other(pmd::Packet& frame) noexcept {
  if (is_raw(frame))
    return unseal_raw(frame) && (is_datagram(frame) || drop(Counter::drop_foreign));
  if (frame.bytes().size() < sizeof(ArpFrame)) return drop(Counter::drop_truncated);
  if (const auto arp = load<ArpFrame>(frame.data());
      arp.ethernet.type == EthernetHeader::kArp && arp_.is_for_us(arp)) {
    send_arp(arp_.hear(arp));
    news_ = true;
    return false;
  }
  if (!answer_ping(frame, blank_)) return drop(Counter::drop_foreign);
  // A copy carries none of the marks that the device gave the request.
  send_other(pool_.copy(frame));
  return false;
}

[[gnu::noinline]] void Interface::seal(pmd::Packet& datagram) noexcept {
  const bool tagged = framing_.vlan != Vlan::none;
  // A router forwards only IP.
  if (framing_.encapsulation == Encapsulation::ethernet &&
      subnet_.contains(Ipv4{DatagramHeaders::of(datagram).ip.destination.value()})) {
    make_raw(datagram);
  } else if (traits_.adds_checksums) {
    offload_checksums(datagram, sizeof(EthernetHeader) + (tagged ? kVlanTagBytes : 0));
  } else if (!traits_.trusted) {
    add_checksums(datagram);
  }
  if (tagged) add_tag(datagram, framing_.vlan);
}

void Interface::ask_for(Ipv4 host, Instant now) noexcept {
  if (const Ipv4 next = subnet_.next_hop(host); next != Ipv4::any) send_arp(arp_.ask(next, now));
}

void Interface::announce() noexcept {
  times_up_ = traits_.times_up->load(std::memory_order_relaxed);
  if (seat_.index == 0) send_arp(arp_.announce());
}

void Interface::send_arp(const std::optional<ArpFrame>& frame) noexcept {
  if (!frame) return;
  pmd::Packet packet = allocate();
  if (!packet) return;
  packet.resize(kSmallestFrame);
  std::ranges::fill(packet.bytes(), std::byte{});
  store(packet.data(), *frame);
  send_other(std::move(packet));
}

void Interface::send_other(pmd::Packet&& frame) noexcept {
  if (!frame) return;
  if (framing_.vlan != Vlan::none) add_tag(frame, framing_.vlan);
  enqueue(outgoing_, std::move(frame));
}

[[gnu::noinline]] bool Interface::transmit(Instant now) noexcept {
  const std::size_t taken = link_->transmit(outgoing_.front());
  if (taken != 0) [[likely]] {
    outgoing_.shift(taken);
    departures_end_ -= std::min(departures_end_, taken);
    tally_.add(sent_, taken);
    refusing_since_ = kNever;
    return true;
  }
  refusing_since_ = std::min(refusing_since_, now);
  if (now - refusing_since_ < kStallLimit) return false;
  tally_.add(Counter::drop_link_stalled, outgoing_.size());
  outgoing_.clear();
  departures_end_ = 0;
  return true;
}

}  // namespace pollux::net
