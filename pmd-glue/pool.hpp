#pragma once

#include <rte_mbuf.h>

#include <cstddef>
#include <memory>
#include <span>

#include "pmd-glue/packet.hpp"

namespace pollux::pmd {

/// A pool of mbufs. It must outlive them.
class Pool {
 public:
  struct Shape {
    std::size_t packets = 0;
    /// The largest frame that one mbuf holds.
    std::size_t frame_room = RTE_MBUF_DEFAULT_DATAROOM;
    int socket = SOCKET_ID_ANY;
  };

  /// Throws `Error` when the EAL has too little memory.
  explicit Pool(const Shape& shape);

  /// About how much of the EAL's memory such a pool takes.
  [[nodiscard]] static std::size_t bytes_for(const Shape& shape) noexcept;
  /// How many of a pool's `packets` one thread's cache can keep from all other threads.
  [[nodiscard]] static std::size_t cached_per_thread(std::size_t packets) noexcept;

  /// An empty packet when the pool has run dry.
  [[nodiscard, gnu::always_inline]] Packet allocate() noexcept {
    return Packet{rte_pktmbuf_alloc(pool_.get())};
  }
  /// Fills all of the empty `packets`, or none.
  [[nodiscard]] bool allocate(std::span<Packet> packets) noexcept {
    auto** const mbufs = reinterpret_cast<rte_mbuf**>(packets.data());
    if (rte_pktmbuf_alloc_bulk(pool_.get(), mbufs, static_cast<unsigned>(packets.size())) == 0)
      return true;
    // A call that fails may have written the addresses of mbufs that are still in the pool.
    for (Packet& packet : packets) packet.release();
    return false;
  }
  /// A contiguous copy of `packet`, or likewise an empty one.
  [[nodiscard]] Packet copy(const Packet& packet) noexcept;

  [[nodiscard]] std::size_t capacity() const noexcept { return pool_->size; }
  [[nodiscard]] std::size_t frame_room() const noexcept;
  /// Slow: for tests and reports.
  [[nodiscard]] std::size_t in_use() const noexcept;

  /// For the rest of pmd-glue.
  [[nodiscard]] rte_mempool* mempool() const noexcept { return pool_.get(); }

 private:
  struct Free {
    void operator()(rte_mempool* pool) const noexcept { rte_mempool_free(pool); }
  };
  std::unique_ptr<rte_mempool, Free> pool_;
};

}  // namespace pollux::pmd
