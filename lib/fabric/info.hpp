#pragma once

#include <rdma/fabric.h>

#include <cstdint>

namespace pollux::fabric {

inline constexpr const char* kName = "pollux";

/// `fi_getinfo`. It starts nothing, since any program may ask every provider.
int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** info) noexcept;

}  // namespace pollux::fabric
