#pragma once

#include <rte_mbuf.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

namespace pollux::pmd {

/// The most packets in one call. memif crashes on more in some releases.
inline constexpr std::size_t kBurst = 32;

/// Owns one mbuf chain, and returns it to its pool when dropped.
class Packet {
 public:
  Packet() = default;
  explicit Packet(rte_mbuf* owned) noexcept : mbuf_{owned} {}
  Packet(Packet&& other) noexcept : mbuf_{std::exchange(other.mbuf_, nullptr)} {}
  Packet& operator=(Packet&& other) noexcept {
    Packet taken{std::move(other)};
    std::swap(mbuf_, taken.mbuf_);
    return *this;
  }
  Packet(const Packet&) = delete;
  Packet& operator=(const Packet&) = delete;
  ~Packet() {
    if (mbuf_ != nullptr) rte_pktmbuf_free(mbuf_);
  }

  explicit operator bool() const noexcept { return mbuf_ != nullptr; }

  /// The first segment, which is the whole frame if `contiguous()`.
  [[nodiscard]] std::byte* data() const noexcept { return rte_pktmbuf_mtod(mbuf_, std::byte*); }
  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return {data(), mbuf_->data_len}; }
  /// Of the whole frame.
  [[nodiscard]] std::size_t size() const noexcept { return mbuf_->pkt_len; }
  [[nodiscard]] bool contiguous() const noexcept { return mbuf_->nb_segs == 1; }

  /// Another handle on a contiguous packet, through which nobody may change it.
  [[nodiscard]] Packet share() const noexcept {
    rte_mbuf_refcnt_update(mbuf_, 1);
    return Packet{mbuf_};
  }
  /// Whether a device finds its bytes at the addresses that we do.
  [[nodiscard]] bool is_addressed_virtually() const noexcept {
    return rte_mbuf_iova_get(mbuf_) == reinterpret_cast<rte_iova_t>(mbuf_->buf_addr);
  }

  /// Only for a contiguous packet, and up to its pool's `frame_room()`.
  void resize(std::size_t size) noexcept {
    mbuf_->data_len = static_cast<std::uint16_t>(size);
    mbuf_->pkt_len = static_cast<std::uint32_t>(size);
  }

  /// Moves the frame's start into the headroom, or on within the first segment.
  void grow_front(std::size_t bytes) noexcept {
    rte_pktmbuf_prepend(mbuf_, static_cast<std::uint16_t>(bytes));
  }
  void shrink_front(std::size_t bytes) noexcept {
    rte_pktmbuf_adj(mbuf_, static_cast<std::uint16_t>(bytes));
  }

  /// Makes `tail` the end of this frame.
  void append(Packet&& tail) noexcept {
    mbuf_->pkt_len += tail.mbuf_->pkt_len;
    mbuf_->nb_segs = static_cast<std::uint16_t>(mbuf_->nb_segs + tail.mbuf_->nb_segs);
    rte_pktmbuf_lastseg(mbuf_)->next = tail.release();
  }

  /// As `resize` and then `append`, for two contiguous packets.
  void join(std::size_t size, Packet&& tail) noexcept {
    rte_mbuf* const head = mbuf_;
    rte_mbuf* const body = tail.release();
    head->pkt_len = static_cast<std::uint32_t>(size + body->data_len);
    head->data_len = static_cast<std::uint16_t>(size);
    head->nb_segs = 2;
    head->next = body;
  }

  /// Writes the whole frame, `size()` bytes.
  void copy_to(std::byte* target) const noexcept {
    for (const rte_mbuf* segment = mbuf_; segment != nullptr; segment = segment->next) {
      std::memcpy(target, rte_pktmbuf_mtod(segment, const std::byte*), segment->data_len);
      target += segment->data_len;
    }
  }

  /// The ones' complement sum of the frame from `offset` on, in the byte order of memory.
  [[nodiscard]] std::uint16_t sum_from(std::size_t offset) const noexcept;

  /// The CRC-32C of the same bytes.
  [[nodiscard]] std::uint32_t crc_from(std::size_t offset) const noexcept;

  /// Asks the device to complete the UDP checksum, whose field holds the pseudo-header's sum.
  void offload_checksum(std::size_t ethernet_bytes, std::size_t ip_bytes) noexcept {
    mbuf_->ol_flags |= RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_UDP_CKSUM;
    mbuf_->tx_offload = rte_mbuf_tx_offload(ethernet_bytes, ip_bytes, 0, 0, 0, 0, 0);
  }
  /// Whether the device vouches for a received datagram. Within one machine it may do so without a
  /// checksum.
  [[nodiscard]] bool is_vouched_for() const noexcept {
    const std::uint64_t verdict = mbuf_->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK;
    return verdict == RTE_MBUF_F_RX_L4_CKSUM_GOOD || verdict == RTE_MBUF_F_RX_L4_CKSUM_NONE;
  }
  /// The VLAN tag that the device has taken out of a received frame.
  [[nodiscard]] std::optional<std::uint16_t> stripped_tag() const noexcept {
    if ((mbuf_->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) == 0) return std::nullopt;
    return mbuf_->vlan_tci;
  }

  /// For the rest of pmd-glue.
  [[nodiscard]] rte_mbuf* mbuf() const noexcept { return mbuf_; }
  /// The caller must pass the result to a driver, or wrap it again.
  rte_mbuf* release() noexcept { return std::exchange(mbuf_, nullptr); }

 private:
  rte_mbuf* mbuf_ = nullptr;
};

// Bursts hand drivers an array of packets as an array of mbuf pointers.
static_assert(sizeof(Packet) == sizeof(rte_mbuf*));

/// Empties `packets`, more quickly than one by one.
inline void drop_all(std::span<Packet> packets) noexcept {
  if (packets.size() == 1) {
    packets.front() = {};
    return;
  }
  rte_pktmbuf_free_bulk(reinterpret_cast<rte_mbuf**>(packets.data()),
                        static_cast<unsigned>(packets.size()));
  for (Packet& packet : packets) packet.release();
}

/// The ones' complement sum of `bytes`, in the byte order of memory.
[[nodiscard]] std::uint16_t ones_complement_sum(std::span<const std::byte> bytes) noexcept;

}  // namespace pollux::pmd
