#pragma once

#include <cstddef>

#include "base/descriptor.hpp"
#include "base/mapping.hpp"
#include "channel/capture_ring.hpp"
#include "channel/host.hpp"

namespace pollux::service {

/// Has one engine copy its frames to a client, from `start` until this is destroyed.
class Capture : Pinned {
 public:
  /// `file` holds a `CaptureMemory`. Throws `Error`.
  Capture(channel::Driver& driver, const Descriptor& file, std::size_t snap_length);
  ~Capture();

  /// Call it once the file is sealed. Throws `Error`.
  void start();

 private:
  channel::Driver& driver_;
  Mapping memory_;
  channel::CaptureWriter ring_;
  bool started_ = false;
};

[[nodiscard]] channel::ClockPair read_both_clocks(const Clock& engines) noexcept;

}  // namespace pollux::service
