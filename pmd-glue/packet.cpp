#include "pmd-glue/packet.hpp"

#include <rte_hash_crc.h>
#include <rte_ip.h>

#include <algorithm>
#include <bit>

namespace pollux::pmd {
namespace {

template <class Visit>
void for_each_segment(const rte_mbuf* segment, std::size_t offset, Visit visit) noexcept {
  for (; segment != nullptr; segment = segment->next) {
    const std::size_t skipped = std::min<std::size_t>(offset, segment->data_len);
    offset -= skipped;
    visit(std::span{rte_pktmbuf_mtod(segment, const std::byte*) + skipped,
                    segment->data_len - skipped});
  }
}

}  // namespace

std::uint16_t Packet::sum_from(std::size_t offset) const noexcept {
  // Not `rte_raw_cksum_mbuf`, which loses the carries of a segment that starts at an odd offset.
  std::uint32_t sum = 0;
  bool odd = false;
  for_each_segment(mbuf_, offset, [&](std::span<const std::byte> bytes) {
    const std::uint16_t part = ones_complement_sum(bytes);
    sum += odd ? std::rotl(part, 8) : part;
    sum = (sum & 0xffffU) + (sum >> 16U);
    odd = odd != (bytes.size() % 2 != 0);
  });
  return static_cast<std::uint16_t>(sum);
}

std::uint32_t Packet::crc_from(std::size_t offset) const noexcept {
  std::uint32_t crc = UINT32_MAX;
  for_each_segment(mbuf_, offset, [&](std::span<const std::byte> bytes) {
    // DPDK reads whole words, so it is given only aligned ones.
    for (; !bytes.empty() && reinterpret_cast<std::uintptr_t>(bytes.data()) % 8 != 0;
         bytes = bytes.subspan(1)) {
      crc = rte_hash_crc_1byte(std::to_integer<std::uint8_t>(bytes.front()), crc);
    }
    crc = rte_hash_crc(bytes.data(), static_cast<std::uint32_t>(bytes.size()), crc);
  });
  return ~crc;
}

std::uint16_t ones_complement_sum(std::span<const std::byte> bytes) noexcept {
  return rte_raw_cksum(bytes.data(), bytes.size());
}

}  // namespace pollux::pmd
