#include "pmd-glue/paged_pool.hpp"

#include <rte_errno.h>
#include <rte_malloc.h>

#include <cerrno>

namespace pollux::pmd {

rte_mempool* create_paged_pool(const char* name, unsigned packets, unsigned cached,
                               int socket) noexcept {
  rte_mempool* const pool = rte_mempool_create_empty(
      name, packets, kPagedMbufBytes - RTE_MEMPOOL_ALIGN, cached, sizeof(rte_pktmbuf_pool_private),
      socket, RTE_MEMPOOL_F_NO_SPREAD | RTE_MEMPOOL_F_NO_IOVA_CONTIG);
  if (pool == nullptr) return nullptr;
  rte_pktmbuf_pool_init(pool, nullptr);

  const std::size_t bytes = packets * kPagedMbufBytes;
  auto* const pages = static_cast<char*>(rte_malloc_socket(name, bytes, kPagedMbufBytes, socket));
  const auto free_pages = [](rte_mempool_memhdr* /*piece*/, void* memory) { rte_free(memory); };
  if (pages == nullptr ||
      rte_mempool_populate_iova(pool, pages, RTE_BAD_IOVA, bytes, free_pages, pages) <= 0) {
    rte_free(pages);
    rte_mempool_free(pool);
    rte_errno = ENOMEM;
    return nullptr;
  }
  rte_mempool_obj_iter(pool, rte_pktmbuf_init, nullptr);
  return pool;
}

}  // namespace pollux::pmd
