#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/pinned.hpp"

struct rte_device;

namespace pollux::pmd {

/// Lets a port's device read memory that is not the EAL's, at the addresses that we know it by.
class DmaMapping : Pinned {
 public:
  /// Covers the whole pages around `memory`. Null if the device refuses, if the EAL has used up its
  /// 128 lists, or if one of the pages is mapped already.
  [[nodiscard]] static std::unique_ptr<DmaMapping> make(std::uint16_t port,
                                                        std::span<std::byte> memory);
  ~DmaMapping();

 private:
  DmaMapping(rte_device* device, std::span<std::byte> pages) noexcept
      : device_{device}, pages_{pages} {}

  rte_device* device_;
  std::span<std::byte> pages_;
};

}  // namespace pollux::pmd
