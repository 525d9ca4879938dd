#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace pollux {

/// An IPv4 address as a number: 192.0.2.1 is 0xc0000201.
enum class Ipv4 : std::uint32_t { any = 0 };

/// Throws `UsageError` unless `text` is a dotted quad.
[[nodiscard]] Ipv4 parse_ipv4(std::string_view text);
[[nodiscard]] std::string to_string(Ipv4 host);

/// Where an endpoint is reached.
struct Address {
  Ipv4 host = Ipv4::any;
  std::uint16_t port = 0;

  /// Reads "192.0.2.1:7000", or "192.0.2.1" if there is a default port. Throws `UsageError`.
  [[nodiscard]] static Address parse(std::string_view text, std::uint16_t default_port = 0);

  /// The address as one number, for keys.
  [[nodiscard]] constexpr std::uint64_t bits() const noexcept {
    return std::uint64_t{port} << 32U | static_cast<std::uint32_t>(host);
  }

  friend constexpr auto operator<=>(const Address&, const Address&) = default;
};

[[nodiscard]] std::string to_string(Address address);

/// Tells apart the endpoints that hold one address, one after another.
enum class Incarnation : std::uint32_t { any = 0 };

/// Whom to send to: a plain value that holds no resource.
///
/// A peer made from an address reaches whichever endpoint has that address. The peer of a received
/// message reaches only the endpoint that sent it.
class Peer {
 public:
  constexpr Peer() = default;
  constexpr explicit Peer(Address address, Incarnation incarnation = Incarnation::any) noexcept
      : address_{address}, incarnation_{incarnation} {}

  [[nodiscard]] constexpr Address address() const noexcept { return address_; }
  [[nodiscard]] constexpr Incarnation incarnation() const noexcept { return incarnation_; }

  friend constexpr auto operator<=>(const Peer&, const Peer&) = default;

 private:
  Address address_;
  Incarnation incarnation_ = Incarnation::any;
};

}  // namespace pollux

template <>
struct std::hash<pollux::Address> {
  std::size_t operator()(pollux::Address address) const noexcept { return address.bits(); }
};

template <>
struct std::hash<pollux::Peer> {
  std::size_t operator()(const pollux::Peer& peer) const noexcept {
    return peer.address().bits() ^ static_cast<std::size_t>(peer.incarnation()) << 16U;
  }
};
