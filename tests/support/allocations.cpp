#include "tests/support/allocations.hpp"

#include <cerrno>
#include <cstddef>

namespace {

thread_local std::uint64_t allocations = 0;

}  // namespace

std::uint64_t pollux::test::heap_allocations() noexcept { return allocations; }

// NOLINTBEGIN(readability-identifier-naming): the names are the sanitizers' and glibc's.
extern "C" {

#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)

// A sanitizer has its own allocator, which calls this.
void __sanitizer_malloc_hook(const volatile void* /*memory*/, std::size_t /*size*/) {
  ++allocations;
}

#else

// A program's own definitions take the place of glibc's, in every library. `new` calls these.
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

void* calloc(std::size_t count, std::size_t size) {
  ++allocations;
  return __libc_calloc(count, size);
}

void* realloc(void* memory, std::size_t size) {
  ++allocations;
  return __libc_realloc(memory, size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) {
  ++allocations;
  return __libc_memalign(alignment, size);
}

void* memalign(std::size_t alignment, std::size_t size) { return aligned_alloc(alignment, size); }

int posix_memalign(void** memory, std::size_t alignment, std::size_t size) {
  void* const found = aligned_alloc(alignment, size);
  if (found == nullptr) return ENOMEM;
  *memory = found;
  return 0;
}

#endif
}
// NOLINTEND(readability-identifier-naming)
