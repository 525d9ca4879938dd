#pragma once

#include <cstdint>

namespace pollux::test {

/// How often the calling thread has allocated from the heap, by `new` or by `malloc` and its kin.
/// Only the difference between two calls means anything.
[[nodiscard]] std::uint64_t heap_allocations() noexcept;

}  // namespace pollux::test
