#pragma once

#include <rte_mbuf.h>

#include <cstddef>
#include <memory>
#include <span>

#include "base/numa.hpp"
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
    /// Each mbuf fills a page, whatever `frame_room` says. See `create_paged_pool`.
    bool paged = false;
    /// One thread at a time uses it, and so it needs no caches.
    bool exclusive = false;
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
  /// For the rest of pmd-glue: fills all of `mbufs` or none, and leaves them as they were freed.
  [[nodiscard, gnu::always_inline]] bool take(std::span<rte_mbuf*> mbufs) noexcept {
    return rte_mempool_get_bulk(pool_.get(), reinterpret_cast<void**>(mbufs.data()),
                                static_cast<unsigned>(mbufs.size())) == 0;
  }
  void give(std::span<rte_mbuf*> taken) noexcept {
    rte_mempool_put_bulk(pool_.get(), reinterpret_cast<void**>(taken.data()),
                         static_cast<unsigned>(taken.size()));
  }

  /// A contiguous copy of `packet`, or likewise an empty one.
  [[nodiscard]] Packet copy(const Packet& packet) noexcept;

  [[nodiscard]] std::size_t capacity() const noexcept { return pool_->size; }
  [[nodiscard]] std::size_t frame_room() const noexcept;
  /// Its port's, if the EAL knows that.
  [[nodiscard]] NumaNode node() const noexcept { return NumaNode{pool_->socket_id}; }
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
