#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

namespace pollux::multicast {

/// A heap over a view's engines, which are named by their places in it, turned to start at `root`.
/// So every engine works out the same tree, and different senders load different engines.
struct Tree {
  [[nodiscard]] constexpr std::optional<std::size_t> parent_of(std::size_t engine) const noexcept {
    if (engine == root) return std::nullopt;
    return engine_at((rank_of(engine) - 1) / fanout);
  }

  template <class Visit>
  constexpr void for_each_child(std::size_t engine, Visit visit) const {
    const std::size_t first = rank_of(engine) * fanout + 1;
    for (std::size_t rank = first; rank < std::min(first + fanout, engines); ++rank) {
      visit(engine_at(rank));
    }
  }

  /// Hops from the root to the farthest engine.
  [[nodiscard]] constexpr std::size_t depth() const noexcept {
    std::size_t hops = 0;
    for (std::size_t rank = engines - 1; rank != 0; rank = (rank - 1) / fanout) ++hops;
    return hops;
  }

  [[nodiscard]] constexpr std::size_t rank_of(std::size_t engine) const noexcept {
    return (engine + engines - root) % engines;
  }
  [[nodiscard]] constexpr std::size_t engine_at(std::size_t rank) const noexcept {
    return (rank + root) % engines;
  }

  std::size_t engines = 1;
  std::size_t root = 0;
  std::size_t fanout = 1;
};

}  // namespace pollux::multicast
