#include "base/numa.hpp"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <limits>

namespace pollux {

NumaNode this_thread_node() noexcept {
  unsigned node = 0;
  return getcpu(nullptr, &node) == 0 ? static_cast<NumaNode>(node) : NumaNode::any;
}

// Without libnuma, which the client library would then need for three calls.
NodePreference::NodePreference(NumaNode node) noexcept {
  constexpr unsigned long kMaskBits = std::numeric_limits<unsigned long>::digits;
  const auto number = static_cast<unsigned>(node);
  int policy = MPOL_DEFAULT;
  if (number >= kMaskBits || syscall(SYS_get_mempolicy, &policy, nullptr, 0UL, nullptr, 0UL) != 0 ||
      policy != MPOL_DEFAULT)
    return;
  const unsigned long mask = 1UL << number;
  // The kernel reads one bit fewer than it is told.
  applied_ = syscall(SYS_set_mempolicy, MPOL_PREFERRED, &mask, kMaskBits + 1) == 0;
}

NodePreference::~NodePreference() {
  if (applied_) syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0UL);
}

}  // namespace pollux
