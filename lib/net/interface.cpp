#include "net/interface.hpp"

#include <algorithm>
#include <chrono>

#include "base/bytes.hpp"

namespace pollux::net {
namespace {

/// A link that takes nothing for this long is down. Its frames are then dropped, so that timers and
/// the loopback go on.
constexpr Duration kStallLimit = std::chrono::milliseconds{100};

constexpr std::uint8_t kTimeToLive = 64;

}  // namespace

Interface::Interface(Subnet subnet, pmd::Link& link, pmd::Pool& pool, Tally& tally)
    : link_{link},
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
                    .source = static_cast<std::uint32_t>(subnet.host)},
             .udp = {}},
      arp_{subnet.host, traits_.mac} {}

void Interface::receive_loopback() noexcept {
  const std::span<pmd::Packet> frames = loopback_.front();
  std::ranges::move(frames, received_.data() + received_count_);
  received_count_ += frames.size();
  loopback_.shift(frames.size());
  tally_.add(Counter::frames_sent, frames.size());
}

void Interface::open_other(const pmd::Packet& frame) noexcept {
  if (frame.bytes().size() < sizeof(ArpFrame)) {
    tally_.add(Counter::drop_truncated);
    return;
  }
  const auto arp = load<ArpFrame>(frame.data());
  if (arp.ethernet.type != EthernetHeader::kArp || !arp_.is_for_us(arp)) {
    tally_.add(Counter::drop_foreign);
    return;
  }
  send_arp(arp_.hear(arp));
  news_ = true;
}

bool Interface::passes_checksums(pmd::Packet& frame) const noexcept {
  const auto& headers = *reinterpret_cast<const DatagramHeaders*>(frame.data());
  // The burst's last packets came through the loopback, which adds none.
  if (&frame >= received_.data() + link_count_) return true;
  if (!frame.contiguous()) return false;
  frame.resize(sizeof(EthernetHeader) + headers.ip.total_length);
  return has_valid_checksums(frame);
}

void Interface::ask_for(Ipv4 host, Instant now) noexcept {
  if (subnet_.contains(host)) send_arp(arp_.ask(host, now));
}

void Interface::send_arp(const std::optional<ArpFrame>& frame) noexcept {
  if (!frame) return;
  pmd::Packet packet = allocate();
  if (!packet) return;
  packet.resize(kSmallestFrame);
  std::ranges::fill(packet.bytes(), std::byte{});
  store(packet.data(), *frame);
  enqueue(outgoing_, std::move(packet));
}

[[gnu::noinline]] bool Interface::transmit(Instant now) noexcept {
  const std::size_t taken = link_.transmit(outgoing_.front());
  if (taken != 0) [[likely]] {
    outgoing_.shift(taken);
    tally_.add(Counter::frames_sent, taken);
    refusing_since_ = kNever;
    return true;
  }
  refusing_since_ = std::min(refusing_since_, now);
  if (now - refusing_since_ < kStallLimit) return false;
  tally_.add(Counter::drop_link_stalled, outgoing_.size());
  outgoing_.clear();
  return true;
}

}  // namespace pollux::net
