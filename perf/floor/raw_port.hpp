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

 private:
  [[noreturn]] static void fail_empty();
  void connect() const;

  std::uint16_t id_ = 0;
  bool takes_chains_ = false;
  rte_mempool* pool_ = nullptr;
};

}  // namespace pollux::perf
