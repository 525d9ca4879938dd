#pragma once

#include <cstddef>

#include "base/descriptor.hpp"
#include "pmd-glue/devargs.hpp"
#include "pmd-glue/quirks.hpp"

namespace pollux::pmd {

/// Checks and completes `devargs` for frames of up to `max_frame` bytes. Throws `UsageError`.
[[nodiscard]] Quirks prepare_af_packet(Devargs& devargs, std::size_t max_frame);

/// Checks that this process can send such frames on the interface. Throws `Error`.
void check_af_packet_interface(const Devargs& devargs, std::size_t max_frame);

/// Has the interface receive for `mac` too, while the result is open. The kernel drops such frames
/// at once, where it would look for a route for those to its own address. Throws `Error`.
[[nodiscard]] Descriptor add_af_packet_address(const Devargs& devargs, const MacAddress& mac);

}  // namespace pollux::pmd
