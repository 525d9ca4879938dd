#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include <pollux/survey.hpp>

#include "base/bytes.hpp"
#include "channel/channel.hpp"
#include "channel/records.hpp"

/// `disclose` is `store` for memory that a client can read: it writes padding as zeros, and not as
/// whatever the daemon had there. It does not compile for a type with padding that is not listed
/// here, nor for a listed one that has gained a field.
namespace pollux::channel {

template <class T>
  requires std::has_unique_object_representations_v<T> || std::is_same_v<T, float>
std::byte* disclose(std::byte* to, const T& value) noexcept {
  return store(to, value);
}

inline std::byte* disclose(std::byte* to, const Address& address) noexcept {
  static_assert(std::endian::native == std::endian::little && sizeof address == 8);
  return store(to, address.bits());
}

inline std::byte* disclose(std::byte* to, const Peer& peer) noexcept {
  static_assert(sizeof peer == sizeof(Address) + sizeof(Incarnation));
  return store(disclose(to, peer.address()), peer.incarnation());
}

template <class T, class... Fields>
std::byte* disclose_fields(std::byte* to, const T& whole, const Fields&... fields) noexcept;

inline std::byte* disclose(std::byte* to, const Event& event) noexcept {
  const auto& [a, b, c, d, e, f, g, h, i] = event;
  return disclose_fields(to, event, a, b, c, d, e, f, g, h, i);
}

inline std::byte* disclose(std::byte* to, const Happening& happening) noexcept {
  const auto& [a, b, c] = happening;
  return disclose_fields(to, happening, a, b, c);
}

inline std::byte* disclose(std::byte* to, const EndpointOptions& options) noexcept {
  const auto& [a, b, c, d, e, f, g, h, i] = options;
  return disclose_fields(to, options, a, b, c, d, e, f, g, h, i);
}

inline std::byte* disclose(std::byte* to, const Channel::Facts& facts) noexcept {
  const auto& [a, b, c, d, e] = facts;
  return disclose_fields(to, facts, a, b, c, d, e);
}

inline std::byte* disclose(std::byte* to, const Survey::Endpoint& endpoint) noexcept {
  const auto& [a, b, c, d, e, f, g, h] = endpoint;
  return disclose_fields(to, endpoint, a, b, c, d, e, f, g, h);
}

inline std::byte* disclose(std::byte* to, const Survey::Peer& peer) noexcept {
  const auto& [a, b, c, d, e, f] = peer;
  return disclose_fields(to, peer, a, b, c, d, e, f);
}

template <class T, class... Fields>
std::byte* disclose_fields(std::byte* to, const T& whole, const Fields&... fields) noexcept {
  const auto start = [](const auto& part) { return reinterpret_cast<const std::byte*>(&part); };
  std::memset(to, 0, sizeof whole);
  (disclose(to + (start(fields) - start(whole)), fields), ...);
  return to + sizeof whole;
}

template <class List>
std::byte* disclose_each(std::byte* to, const List& items) noexcept {
  for (const auto& item : items) to = disclose(to, item);
  return to;
}

}  // namespace pollux::channel
