#include "base/mapping.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <string>
#include <system_error>

#include <pollux/error.hpp>

namespace pollux {

Mapping::Mapping(std::size_t size) {
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    throw Error{"cannot reserve " + std::to_string(size >> 20U) + " MiB of address space (" +
                std::generic_category().message(errno) +
                "): lift `ulimit -v`, and do not set vm.overcommit_memory to 2"};
  }
  bytes_ = {static_cast<std::byte*>(start), size};
  // Where hugepages are the default, one touched byte of a sparse table would take 2 MiB.
  madvise(start, size, MADV_NOHUGEPAGE);
}

Mapping::~Mapping() { munmap(bytes_.data(), bytes_.size()); }

void Mapping::prefer_hugepages() const noexcept {
  madvise(bytes_.data(), bytes_.size(), MADV_HUGEPAGE);
}

void Mapping::try_hugepages(std::span<std::byte> pages) noexcept {
  // Elsewhere first: a failed `MAP_FIXED` can leave a hole for another thread's mapping.
  void* const fresh = mmap(nullptr, pages.size(), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_POPULATE, -1, 0);
  if (fresh != MAP_FAILED && mremap(fresh, pages.size(), pages.size(),
                                    MREMAP_MAYMOVE | MREMAP_FIXED, pages.data()) == MAP_FAILED) {
    munmap(fresh, pages.size());
  }
}

void Mapping::discard(std::span<std::byte> pages) noexcept {
  madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

}  // namespace pollux
