#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include <pollux/address.hpp>
#include <pollux/buffer.hpp>

#include "base/subnet.hpp"
#include "base/tally.hpp"
#include "base/time.hpp"
#include "net/arp.hpp"
#include "net/crew.hpp"

#include "net/framing.hpp"
#include "net/headers.hpp"
#include "net/packet_queue.hpp"
#include "net/wiretap.hpp"

#include "pmd-glue/link.hpp"
#include "pmd-glue/pool.hpp"

namespace pollux::net {

/// The way from one of our ports to an address.
struct Route {
  [[nodiscard]] Address address() const noexcept { return {host, port}; }

  Ipv4 host = Ipv4::any;
  std::uint16_t port = 0;
  std::uint16_t local_port = 0;
  MacAddress mac{};
};

struct Datagram {
  /// The way back.
  Route route;
  /// A switch marked it with ECN.
  bool congested = false;
  Bytes payload;
};

/// UDP over IPv4 over one link, with a loopback for our own address.
///
/// Above it, frames have one form: untagged datagrams without checksums. Where the link needs
/// another, they are sealed on the way out and unsealed on the way in.
class Interface : Pinned {
 public:
  Interface(Subnet subnet, Framing framing, pmd::Link& link, pmd::Pool& pool, Tally& tally,
            const Seat& seat = {});

  /// Takes a burst. The caller may keep any of its packets; the next call frees the others, which
  /// keeps that off the way from a request to its reply.
  [[nodiscard]] std::span<pmd::Packet> receive() noexcept {
    if (received_count_ != 0) pmd::drop_all(std::span{received_}.first(received_count_));
    received_count_ = link_->receive(std::span{received_}.first(pmd::kBurst));
    if (received_count_ != 0) {
      tally_.add(Counter::frames_received, received_count_);
      if (seals_) unseal_burst();
    }
    if (!loopback_.empty()) [[unlikely]]
      receive_loopback();
    if (seat_.crew != nullptr) [[unlikely]]
      hand_over();
    return {received_.data(), received_count_};
  }
  /// Whether the last `receive` has moved frames for other engines, which is work too.
  [[nodiscard]] bool has_served_siblings() const noexcept { return served_siblings_; }

  /// False if the frame was not a sound datagram for us. It has then been answered or counted.
  [[nodiscard]] bool open(pmd::Packet& frame, Datagram& datagram) noexcept;

  /// Whether a flow may add a frame of data.
  [[nodiscard]] bool has_room() const noexcept { return room() != 0; }
  [[nodiscard]] std::size_t room() const noexcept {
    return pmd::kBurst - std::min(pmd::kBurst, outgoing_.size() + loopback_.size());
  }

  /// An empty packet when the pool has run dry.
  [[nodiscard, gnu::always_inline]] pmd::Packet allocate() noexcept {
    pmd::Packet packet = pool_.allocate();
    if (!packet) [[unlikely]]
      tally_.add(Counter::pool_empty);
    return packet;
  }

  template <class Fill>
  [[nodiscard]] bool lend_run(Bytes run, std::size_t stride, Fill fill) noexcept {
    return loans_.lend_run(pool_, run, stride, fill);
  }

  [[nodiscard]] static std::byte* payload_of(const pmd::Packet& packet) noexcept {
    return packet.data() + sizeof(DatagramHeaders);
  }

  /// False for the loopback, whose frames can have no lent parts: its receiver reads them whole.
  [[nodiscard]] bool uses_link(const Route& route) const noexcept {
    return route.host != subnet_.host;
  }
  [[nodiscard]] pmd::Loans& loans() const noexcept { return loans_; }

  /// Queues `packet`, whose payload ends at `end`.
  void send(const Route& route, pmd::Packet&& packet, const std::byte* end) noexcept {
    packet.resize(static_cast<std::size_t>(end - packet.data()));
    send(route, std::move(packet));
  }
  void send(const Route& route, pmd::Packet&& packet) noexcept;
  /// The two halves of that, for frames that leave by the link: the first writes the headers, apart
  /// from the checksums, of a frame that will have `size` bytes.
  void address(const Route& route, std::byte* frame, std::size_t size) const noexcept;
  [[gnu::always_inline]] void send_addressed(pmd::Packet&& packet) noexcept {
    if (seals_) seal(packet);
    enqueue(outgoing_, std::move(packet));
  }

  /// The same without the queue. False, with the packet gone, if the link would not take it.
  [[nodiscard, gnu::always_inline]] bool transmit_addressed(pmd::Packet& packet) noexcept {
    if (seals_) [[unlikely]]
      seal(packet);
    if (link_->transmit({&packet, 1}) == 0) [[unlikely]] {
      packet = {};
      return false;
    }
    tally_.add(sent_);
    return true;
  }

  /// Offers the queued frames to the link, and says whether any left.
  [[gnu::always_inline]] bool flush(Instant now) noexcept {
    return !outgoing_.empty() && transmit(now);
  }
  [[nodiscard]] bool backed_up() const noexcept { return !outgoing_.empty(); }
  [[nodiscard]] bool has_loopback() const noexcept { return !loopback_.empty(); }

  /// The MAC address of the host, or of the gateway that leads to it.
  [[nodiscard]] std::optional<MacAddress> find(Ipv4 host) const noexcept {
    return arp_.find(subnet_.next_hop(host));
  }
  void ask_for(Ipv4 host, Instant now) noexcept;
  /// Whether ARP has taught us anything since the last call.
  [[nodiscard]] bool take_news() noexcept { return std::exchange(news_, false); }

  /// Announces our address if the link has come up since the last call.
  void follow_link() noexcept {
    if (traits_.times_up != nullptr &&
        traits_.times_up->load(std::memory_order_relaxed) != times_up_) [[unlikely]]
      announce();
  }

  /// Sends and receives through `wiretap`, or with null through the link again.
  void set_wiretap(Wiretap* wiretap) noexcept {
    wiretap_ = wiretap;
    // Frames that leave by a sibling's queue are seen there.
    link_ = wiretap != nullptr && seat_.has_queue ? wiretap : &own_link_;
  }

  [[nodiscard]] Subnet subnet() const noexcept { return subnet_; }

 private:
  /// A bit for each engine.
  using Siblings = std::uint64_t;

  /// Swaps the received frames that belong to siblings for those that they have received for us.
  void hand_over() noexcept;
  [[nodiscard]] std::size_t engine_of(const pmd::Packet& frame) const noexcept;
  /// These two return whom to wake.
  [[nodiscard]] Siblings give(std::span<pmd::Packet> frames, std::size_t engine) noexcept;
  [[nodiscard]] Siblings spread_arp(const pmd::Packet& frame) noexcept;
  void take_departures() noexcept;

  void receive_loopback() noexcept;
  void unseal_burst() noexcept;
  /// These return false for a frame that they have counted as dropped, or answered.
  [[nodiscard]] bool unseal(pmd::Packet& frame) noexcept;
  [[nodiscard]] bool unseal_raw(pmd::Packet& frame) noexcept;
  [[nodiscard]] bool remove_checksums(pmd::Packet& frame) noexcept;
  [[nodiscard]] bool open_other(pmd::Packet& frame) noexcept;
  [[nodiscard]] bool drop(Counter cause) noexcept {
    tally_.add(cause);
    return false;
  }

  [[nodiscard]] bool is_datagram(const pmd::Packet& frame) const noexcept;
  [[nodiscard]] static std::optional<Counter> fault_in_lengths(
      const pmd::Packet& datagram) noexcept;
  void seal(pmd::Packet& datagram) noexcept;
  void announce() noexcept;
  void send_arp(const std::optional<ArpFrame>& frame) noexcept;
  /// For a frame that is no datagram.
  void send_other(pmd::Packet&& frame) noexcept;
  void enqueue(PacketQueue& queue, pmd::Packet&& packet) noexcept;
  bool transmit(Instant now) noexcept;

  pmd::Link* link_;
  pmd::Loans& loans_;
  pmd::Pool& pool_;
  Tally& tally_;
  Subnet subnet_;
  pmd::LinkTraits traits_;
  DatagramHeaders blank_;
  Framing framing_;
  bool seals_;
  bool news_ = false;
  bool served_siblings_ = false;
  /// What a frame counts as once the link has taken it.
  Counter sent_;
  std::uint32_t times_up_ = 0;
  /// Since when the link has taken nothing.
  Instant refusing_since_ = kNever;
  std::size_t received_count_ = 0;
  Seat seat_;
  /// How far into `outgoing_` there are frames of siblings.
  std::size_t departures_end_ = 0;

  /// A burst each from the link, the loopback and the siblings.
  std::array<pmd::Packet, 3 * pmd::kBurst> received_;
  PacketQueue outgoing_;
  PacketQueue loopback_;
  Arp arp_;
  pmd::Link& own_link_;
  Wiretap* wiretap_ = nullptr;
};

[[gnu::always_inline]] inline bool Interface::is_datagram(const pmd::Packet& frame) const noexcept {
  const DatagramHeaders& headers = DatagramHeaders::of(frame);
  return frame.bytes().size() >= sizeof headers &&
         is_whole_packet_for(headers.ethernet, headers.ip, blank_) &&
         headers.ip.protocol == Ipv4Header::kUdp;
}

[[gnu::always_inline]] inline std::optional<Counter> Interface::fault_in_lengths(
    const pmd::Packet& datagram) noexcept {
  const DatagramHeaders& headers = DatagramHeaders::of(datagram);
  const std::size_t length = sizeof(EthernetHeader) + headers.ip.total_length;
  if (length > datagram.bytes().size() || length < sizeof headers) [[unlikely]]
    return datagram.contiguous() ? Counter::drop_truncated : Counter::drop_length;
  if (headers.udp.length + sizeof(Ipv4Header) != headers.ip.total_length) [[unlikely]]
    return Counter::drop_length;
  return std::nullopt;
}

[[gnu::always_inline]] inline bool Interface::open(pmd::Packet& frame,
                                                   Datagram& datagram) noexcept {
  if (!is_datagram(frame)) [[unlikely]] {
    if (!open_other(frame)) return false;
  }
  if (const auto fault = fault_in_lengths(frame)) return drop(*fault);
  const DatagramHeaders& headers = DatagramHeaders::of(frame);
  // A link that needs no checksums may still bring some.
  if (headers.udp.checksum != 0 && !remove_checksums(frame)) return false;
  // Field by field: a wide copy of what was just written in parts would stall the processor.
  datagram.route.host = Ipv4{headers.ip.source.value()};
  datagram.route.port = headers.udp.source_port;
  datagram.route.local_port = headers.udp.destination_port;
  datagram.route.mac = headers.ethernet.source;
  datagram.congested =
      (headers.ip.service & Ipv4Header::kEcnCongested) == Ipv4Header::kEcnCongested;
  datagram.payload = {payload_of(frame), headers.udp.length - sizeof(UdpHeader)};
  return true;
}

[[gnu::always_inline]] inline void Interface::address(const Route& route, std::byte* frame,
                                                      std::size_t size) const noexcept {
  auto& headers = *reinterpret_cast<DatagramHeaders*>(frame);

  headers = blank_;
  headers.ethernet.destination = route.mac;

  headers.ip.destination = std::to_underlying(route.host);
  headers.udp.source_port = route.local_port;
  headers.udp.destination_port = route.port;
  headers.set_lengths(size);
}

[[gnu::always_inline]] inline void Interface::send(const Route& route,
                                                   pmd::Packet&& packet) noexcept {
  address(route, packet.data(), packet.size());
  if (route.host == subnet_.host) [[unlikely]] {
    enqueue(loopback_, std::move(packet));
  } else {
    send_addressed(std::move(packet));
  }
}

[[gnu::always_inline]] inline void Interface::enqueue(PacketQueue& queue,
                                                      pmd::Packet&& packet) noexcept {
  if (queue.full()) [[unlikely]] {
    tally_.add(Counter::drop_link_stalled);
    return;
  }
  queue.push(std::move(packet));
}

}  // namespace pollux::net
