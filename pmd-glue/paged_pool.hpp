#pragma once

#include <rte_mbuf.h>

#include <cstddef>

namespace pollux::pmd {

inline constexpr std::size_t kPagedMbufBytes = 4096;
/// What the pool's header, the mbuf and its headroom leave of that.
inline constexpr std::size_t kPagedFrameRoom =
    kPagedMbufBytes - RTE_MEMPOOL_ALIGN - sizeof(rte_mbuf) - RTE_PKTMBUF_HEADROOM;

/// As `rte_pktmbuf_pool_create`, but in one piece of memory with an mbuf on each page.
///
/// af_xdp gives the kernel its pool as one piece without gaps, and a NIC cannot use an mbuf that
/// crosses a page. An ordinary pool avoids such mbufs by leaving gaps, and its last ones then lie
/// outside what the kernel was given.
[[nodiscard]] rte_mempool* create_paged_pool(const char* name, unsigned packets, unsigned cached,
                                             int socket) noexcept;

}  // namespace pollux::pmd
