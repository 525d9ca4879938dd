#include "pmd-glue/packet.hpp"

#include <rte_ip.h>

#include <algorithm>
#include <bit>

namespace pollux::pmd {

std::uint16_t Packet::sum_from(std::size_t offset) const noexcept {
  // Not `rte_raw_cksum_mbuf`, which loses the carries of a segment that starts at an odd offset.
  std::uint32_t sum = 0;
  bool odd = false;
  for (const rte_mbuf* segment = mbuf_; segment != nullptr; segment = segment->next) {
    const std::size_t skipped = std::min<std::size_t>(offset, segment->data_len);
    offset -= skipped;
    const std::span bytes{rte_pktmbuf_mtod(segment, const std::byte*) + skipped,
                          segment->data_len - skipped};
    const std::uint16_t part = ones_complement_sum(bytes);
    sum += odd ? std::rotl(part, 8) : part;
    sum = (sum & 0xffffU) + (sum >> 16U);
    odd = odd != (bytes.size() % 2 != 0);
  }
  return static_cast<std::uint16_t>(sum);
}

std::uint16_t ones_complement_sum(std::span<const std::byte> bytes) noexcept {
  return rte_raw_cksum(bytes.data(), bytes.size());
}

}  // namespace pollux::pmd
