#include "pmd-glue/dma_mapping.hpp"

#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_memory.h>

#include <mutex>

#include "base/mapping.hpp"

namespace pollux::pmd {
namespace {

/// Also for unmapping, during which mlx5 changes its table of keys under a lock for readers.
std::mutex registering;

rte_iova_t iova_of(std::span<std::byte> pages) noexcept {
  return reinterpret_cast<rte_iova_t>(pages.data());
}

/// VFIO refuses a range that overlaps an earlier one, and the EAL reports that as success.
bool overlaps_known_memory(std::span<std::byte> pages) noexcept {
  const auto overlaps = [](const rte_memseg_list* list, void* argument) {
    const auto range = *static_cast<const std::span<std::byte>*>(argument);
    const auto start = reinterpret_cast<rte_iova_t>(list->base_va);
    return static_cast<int>(iova_of(range) < start + list->len &&
                            start < iova_of(range) + range.size());
  };
  return rte_memseg_list_walk(overlaps, &pages) != 0;
}

}  // namespace

std::unique_ptr<DmaMapping> DmaMapping::make(std::uint16_t port, std::span<std::byte> memory) {
  rte_eth_dev_info info{};
  if (rte_eth_dev_info_get(port, &info) != 0) return nullptr;
  const std::size_t lead = iova_of(memory) % kPage;
  const std::span pages{memory.data() - lead, round_up(lead + memory.size(), kPage)};
  const std::scoped_lock lock{registering};
  if (overlaps_known_memory(pages)) return nullptr;
  if (rte_extmem_register(pages.data(), pages.size(), nullptr, 0, kPage) != 0) return nullptr;
  if (rte_dev_dma_map(info.device, pages.data(), iova_of(pages), pages.size()) != 0) {
    rte_extmem_unregister(pages.data(), pages.size());
    return nullptr;
  }
  return std::unique_ptr<DmaMapping>{new DmaMapping{info.device, pages}};
}

DmaMapping::~DmaMapping() {
  const std::scoped_lock lock{registering};
  rte_dev_dma_unmap(device_, pages_.data(), iova_of(pages_), pages_.size());
  rte_extmem_unregister(pages_.data(), pages_.size());
}

}  // namespace pollux::pmd
