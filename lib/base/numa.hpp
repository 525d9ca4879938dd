#pragma once

#include "base/pinned.hpp"

namespace pollux {

enum class NumaNode : int { any = -1 };

/// Of the processor that the calling thread is on.
[[nodiscard]] NumaNode this_thread_node() noexcept;

/// While it lives, memory that the calling thread touches first comes from `node` if that has any.
/// A policy that the user has set, as with numactl, stays as it is.
class NodePreference : Pinned {
 public:
  explicit NodePreference(NumaNode node) noexcept;
  ~NodePreference();

 private:
  bool applied_ = false;
};

}  // namespace pollux
