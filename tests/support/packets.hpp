#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "pmd-glue/pool.hpp"
#include "tests/support/eal.hpp"

namespace pollux::test {

using Frame = std::vector<std::byte>;

inline pmd::Pool make_pool() {
  start_eal();
  return pmd::Pool{{.packets = 2048}};
}

inline Frame pattern(std::size_t size) {
  Frame frame(size);
  for (std::size_t i = 0; i < size; ++i) frame[i] = static_cast<std::byte>(i * 37 + size);
  return frame;
}

inline pmd::Packet make_packet(pmd::Pool& pool, std::span<const std::byte> bytes) {
  pmd::Packet packet = pool.allocate();
  packet.resize(bytes.size());
  std::ranges::copy(bytes, packet.data());
  return packet;
}

/// Two mbufs, the first of `cut` bytes.
inline pmd::Packet make_chain(pmd::Pool& pool, std::span<const std::byte> bytes, std::size_t cut) {
  pmd::Packet head = make_packet(pool, bytes.first(cut));
  rte_pktmbuf_chain(head.mbuf(), make_packet(pool, bytes.subspan(cut)).release());
  return head;
}

/// A second handle on the same mbuf.
inline pmd::Packet share(const pmd::Packet& packet) {
  rte_pktmbuf_refcnt_update(packet.mbuf(), 1);
  return pmd::Packet{packet.mbuf()};
}

/// Of the first mbuf.
inline Frame bytes_of(const pmd::Packet& packet) {
  return {packet.bytes().begin(), packet.bytes().end()};
}

}  // namespace pollux::test
