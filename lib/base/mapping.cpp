#include "base/mapping.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <string>
#include <system_error>

#include <pollux/error.hpp>

namespace pollux {

namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kPrivate = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

std::byte* checked_map(void* at, std::size_t size, int flags, const Descriptor& file,
                       std::size_t offset) {
  void* const start = mmap(at, size, kReadWrite, flags, file.get(), static_cast<off_t>(offset));
  if (start == MAP_FAILED) {
    throw Error{"cannot reserve " + std::to_string(size >> 20U) + " MiB of address space (" +
                std::generic_category().message(errno) +
                "): lift `ulimit -v`, and do not set vm.overcommit_memory to 2"};
  }
  return static_cast<std::byte*>(start);
}

}  // namespace

Mapping::Mapping(std::size_t size, const Descriptor& file)
    : bytes_{checked_map(nullptr, size, file ? MAP_SHARED : kPrivate, file, 0), size} {
  // Where hugepages are the default, one touched byte of a sparse table would take 2 MiB.
  madvise(bytes_.data(), size, MADV_NOHUGEPAGE);
}

Mapping::~Mapping() { munmap(bytes_.data(), bytes_.size()); }

void Mapping::prefer_hugepages(std::span<std::byte> pages) noexcept {
  madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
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

void Mapping::show(std::span<std::byte> pages, const Descriptor& file, std::size_t offset) {
  checked_map(pages.data(), pages.size(), MAP_SHARED | MAP_FIXED, file, offset);
}

void Mapping::disown() const noexcept {
  static_cast<void>(mmap(bytes_.data(), bytes_.size(), kReadWrite, kPrivate | MAP_FIXED, -1, 0));
}

void Mapping::discard(std::span<std::byte> pages) noexcept {
  madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

}  // namespace pollux
