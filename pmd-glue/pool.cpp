#include "pmd-glue/pool.hpp"

#include <rte_errno.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <string>

#include <pollux/error.hpp>

#include "pmd-glue/paged_pool.hpp"

namespace pollux::pmd {
namespace {

/// Large enough for several bursts, and a small part of a small pool.
std::size_t cache_size(std::size_t packets) noexcept {
  return std::min<std::size_t>(256, packets / 32);
}

rte_mempool* create(const Pool::Shape& shape) {
  static std::atomic<unsigned> pools_made{0};
  const std::size_t room = shape.frame_room + RTE_PKTMBUF_HEADROOM;
  if (shape.packets == 0 || shape.packets > std::numeric_limits<int>::max() ||
      room > std::numeric_limits<std::uint16_t>::max()) {
    throw UsageError{"no pool can have " + std::to_string(shape.packets) + " mbufs of " +
                     std::to_string(shape.frame_room) + " bytes: change --mbufs or the frame size"};
  }
  const std::string name = "pollux" + std::to_string(pools_made++);
  const auto packets = static_cast<unsigned>(shape.packets);
  const auto cached = shape.exclusive ? 0 : static_cast<unsigned>(cache_size(shape.packets));
  rte_mempool* pool =
      shape.paged ? create_paged_pool(name.c_str(), packets, cached, shape.socket)
                  : rte_pktmbuf_pool_create_by_ops(name.c_str(), packets, cached, 0,
                                                   static_cast<std::uint16_t>(room), shape.socket,
                                                   shape.exclusive ? "ring_sp_sc" : nullptr);
  if (pool == nullptr) {
    const std::size_t mebibytes = (Pool::bytes_for(shape) >> 20U) + 1;
    throw Error{"too little memory for " + std::to_string(shape.packets) + " mbufs, which take " +
                std::to_string(mebibytes) + " MiB (" + rte_strerror(rte_errno) +
                "): raise the EAL's -m, reserve more hugepages, or lower --mbufs"};
  }
  return pool;
}

}  // namespace

Pool::Pool(const Shape& shape) : pool_{create(shape)} {}

std::size_t Pool::bytes_for(const Shape& shape) noexcept {
  if (shape.paged) return shape.packets * kPagedMbufBytes;
  constexpr std::size_t kMempoolOverhead = 2 * std::size_t{RTE_CACHE_LINE_SIZE};
  return shape.packets *
         (kMempoolOverhead + sizeof(rte_mbuf) + RTE_PKTMBUF_HEADROOM + shape.frame_room);
}

std::size_t Pool::cached_per_thread(std::size_t packets) noexcept {
  // A cache spills only at one and a half times its size.
  return cache_size(packets) * 3 / 2;
}

Packet Pool::copy(const Packet& packet) noexcept {
  if (packet.size() > frame_room()) return {};
  Packet copy = allocate();
  if (!copy) return copy;
  packet.copy_to(copy.data());
  copy.resize(packet.size());
  // What the device is asked to do with it.
  copy.mbuf()->ol_flags = packet.mbuf()->ol_flags & RTE_MBUF_F_TX_OFFLOAD_MASK;
  copy.mbuf()->tx_offload = packet.mbuf()->tx_offload;
  return copy;
}

std::size_t Pool::frame_room() const noexcept {
  return std::size_t{rte_pktmbuf_data_room_size(pool_.get())} - RTE_PKTMBUF_HEADROOM;
}

std::size_t Pool::in_use() const noexcept { return rte_mempool_in_use_count(pool_.get()); }

}  // namespace pollux::pmd
