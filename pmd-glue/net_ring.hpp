#pragma once

#include "pmd-glue/devargs.hpp"
#include "pmd-glue/quirks.hpp"

namespace pollux::pmd {

/// Throws `UsageError`.
[[nodiscard]] inline Quirks prepare_net_ring(const Devargs& devargs) {
  devargs.allow_only({"nodeaction"});
  return {
      .trusted = true,
      .software = true,
      // The receiver is handed the sender's own mbuf, and must not share it with anyone.
      .plain_frames_only = true,
      // The size of the ring, which the driver fixes.
      .packets_held = 1024,
  };
}

}  // namespace pollux::pmd
