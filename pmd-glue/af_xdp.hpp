#pragma once

#include <cstddef>

#include "pmd-glue/devargs.hpp"
#include "pmd-glue/quirks.hpp"

namespace pollux::pmd {

/// Checks `devargs` for frames of up to `max_frame` bytes. Throws `UsageError`.
[[nodiscard]] Quirks prepare_af_xdp(const Devargs& devargs, std::size_t max_frame);

/// Checks that this process can send such frames on the interface, and would miss none. Throws
/// `Error`.
void check_af_xdp_interface(const Devargs& devargs, std::size_t max_frame);

}  // namespace pollux::pmd
