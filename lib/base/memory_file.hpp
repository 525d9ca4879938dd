#pragma once

#include <cstddef>

#include "base/descriptor.hpp"

namespace pollux {

/// Zeroed memory that another process can map, and whose size nobody can change. Throws `Error`.
[[nodiscard]] Descriptor make_memory_file(std::size_t size);
/// The same on reserved hugepages, all of them taken now. Empty if there are too few.
[[nodiscard]] Descriptor make_hugepage_file(std::size_t size) noexcept;

/// Once everyone has mapped it: from now on nobody can punch a hole in it, which on hugepages could
/// end in SIGBUS. False if somebody has prevented that, or has left such a hole.
[[nodiscard]] bool seal_memory_file(const Descriptor& file) noexcept;

}  // namespace pollux
