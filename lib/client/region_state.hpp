#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <pollux/buffer.hpp>
#include <pollux/region.hpp>

#include "client/attachment.hpp"

namespace pollux::client {

/// A region's registration with its engine. The constructors throw `Error`.
class RegionState : Pinned {
 public:
  RegionState(Attachment attachment, std::span<std::byte> memory, Rights rights);
  RegionState(Attachment attachment, Buffer buffer, Rights rights);
  ~RegionState();

  [[nodiscard]] RegionKey key() const noexcept { return key_; }
  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return memory_; }

 private:
  void add(std::span<std::byte> owned, Rights rights, bool lendable);
  /// False while there is no memory to copy what sends still need.
  [[nodiscard]] bool revoke() const;

  Attachment attachment_;
  std::span<std::byte> memory_;
  /// A buffer of another engine's arena is only memory to this one.
  Buffer foreign_;
  std::shared_ptr<void> mapping_;
  RegionKey key_ = RegionKey::none;
};

}  // namespace pollux::client
