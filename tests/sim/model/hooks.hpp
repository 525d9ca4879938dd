#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace pollux::sim {

/// Objects that have asked to be called, and that may come and go during the calls.
template <class Hook>
class Hooks {
 public:
  void add(Hook& hook) { hooks_.push_back(&hook); }
  void remove(Hook& hook) noexcept { *std::find(hooks_.begin(), hooks_.end(), &hook) = nullptr; }

  /// In the order of their adding.
  template <class Visit>
  void for_each(Visit visit) {
    // NOLINTNEXTLINE(modernize-loop-convert): a visit may add to the vector.
    for (std::size_t index = 0; index < hooks_.size(); ++index) {
      if (hooks_[index] != nullptr) visit(*hooks_[index]);
    }
  }

 private:
  std::vector<Hook*> hooks_;
};

}  // namespace pollux::sim
