#include "pmd-glue/packet.hpp"

#include <rte_ip.h>

namespace pollux::pmd {

std::uint16_t Packet::sum_from(std::size_t offset) const noexcept {
  if (offset >= size()) return 0;
  std::uint16_t sum = 0;
  rte_raw_cksum_mbuf(mbuf_, static_cast<std::uint32_t>(offset),
                     static_cast<std::uint32_t>(size() - offset), &sum);
  return sum;
}

std::uint16_t ones_complement_sum(std::span<const std::byte> bytes) noexcept {
  return rte_raw_cksum(bytes.data(), bytes.size());
}

}  // namespace pollux::pmd
