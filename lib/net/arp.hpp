#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <pollux/address.hpp>

#include "base/mapping.hpp"
#include "base/time.hpp"
#include "net/headers.hpp"

namespace pollux::net {

/// One host's side of ARP: what it knows of its neighbours, and what it asks and answers.
class Arp {
 public:
  Arp(Ipv4 host, MacAddress mac) : host_{host}, mac_{mac} {}

  [[nodiscard]] std::optional<MacAddress> find(Ipv4 host) const noexcept;

  /// A question to send, unless one for `host` has only just gone.
  [[nodiscard]] std::optional<ArpFrame> ask(Ipv4 host, Instant now) noexcept;

  /// Tells switches and routers where we are now.
  [[nodiscard]] ArpFrame announce() const noexcept { return frame_to(host_, std::nullopt); }

  [[nodiscard]] bool is_for_us(const ArpFrame& frame) const noexcept;

  /// Learns from a frame that `is_for_us`, and returns the answer if it is a question.
  [[nodiscard]] std::optional<ArpFrame> hear(const ArpFrame& frame) noexcept;

 private:
  struct Neighbour {
    Ipv4 host;
    bool known;
    MacAddress mac;
    Instant asked_at;
  };

  /// Flows keep their peer's MAC address themselves, so a collision costs only a question. Within
  /// a /16 there is none.
  static constexpr std::size_t kSlots = 65536;

  [[nodiscard]] Neighbour& slot(Ipv4 host) const noexcept {
    return neighbours_.as<Neighbour>()[std::to_underlying(host) % kSlots];
  }
  [[nodiscard]] ArpFrame frame_to(Ipv4 host, std::optional<MacAddress> mac) const noexcept;

  Ipv4 host_;
  MacAddress mac_;
  Mapping neighbours_{kSlots * sizeof(Neighbour)};
};

}  // namespace pollux::net
