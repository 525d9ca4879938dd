#pragma once

#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace pollux::perf {

inline constexpr std::uint16_t kRawBurst = 32;
using RawBurst = std::array<rte_mbuf*, kRawBurst>;

/// The two EtherTypes that IEEE 802 leaves to local experiments.
enum class Kind : std::uint16_t { ping = RTE_BE16(0x88b5), data = RTE_BE16(0x88b6) };

/// The EAL's first port, with one queue each way and nothing on top.
class RawPort {
 public:
  /// Returns once the link is up. Throws `std::runtime_error`.
  explicit RawPort(std::size_t frame_bytes);
  RawPort(const RawPort&) = delete;
  RawPort& operator=(const RawPort&) = delete;
  RawPort(RawPort&&) = delete;
  RawPort& operator=(RawPort&&) = delete;
  ~RawPort();

  /// Throws `std::runtime_error` if the pool is empty.
  void allocate(std::span<rte_mbuf*> mbufs) {
    if (rte_pktmbuf_alloc_bulk(pool_, mbufs.data(), static_cast<unsigned>(mbufs.size())) != 0) {
      fail_empty();
    }
  }

  static void release(std::span<rte_mbuf*> mbufs) noexcept {
    rte_pktmbuf_free_bulk(mbufs.data(), static_cast<unsigned>(mbufs.size()));
  }

  /// Addressed to everybody until `reply_to` has been called.
  [[nodiscard]] rte_ether_hdr header(Kind kind) const noexcept {
    return {peer_, own_, static_cast<std::uint16_t>(kind)};
  }
  void reply_to(const rte_ether_hdr& received) noexcept { peer_ = received.src_addr; }

  /// The part of `room` that was filled.
  [[nodiscard]] std::span<rte_mbuf*> receive(RawBurst& room) const noexcept {
    return std::span{room}.first(rte_eth_rx_burst(id_, 0, room.data(), kRawBurst));
  }

  /// The frames that the port did not take.
  [[nodiscard]] std::span<rte_mbuf*> transmit(std::span<rte_mbuf*> frames) const noexcept {
    return frames.subspan(
        rte_eth_tx_burst(id_, 0, frames.data(), static_cast<std::uint16_t>(frames.size())));
  }

  [[nodiscard]] bool takes_chains() const noexcept { return takes_chains_; }
  [[nodiscard]] bool link_up() const noexcept;
  /// memif has one other end, and no switch to read a header.
  [[nodiscard]] bool needs_addresses() const noexcept;
  /// On af_packet and af_xdp, polling takes the cache lines being written, and slows the sender.
  [[nodiscard]] bool shares_lines_with_the_kernel() const noexcept;

 private:
  [[noreturn]] static void fail_empty();
  void connect() const;
  void claim(Kind kind) const;

  std::uint16_t id_ = 0;
  bool takes_chains_ = false;
  rte_mempool* pool_ = nullptr;
  rte_ether_addr own_{};
  rte_ether_addr peer_{{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
};

}  // namespace pollux::perf
