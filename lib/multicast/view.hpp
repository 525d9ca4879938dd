#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <optional>
#include <vector>

#include "multicast/tree.hpp"
#include "multicast/wire.hpp"

namespace pollux::multicast {

/// Who is in a group, from one change to the next.
struct View {
  explicit View(std::pmr::memory_resource* memory) noexcept : members{memory}, engines{memory} {}

  [[nodiscard]] const Entry* find(MemberId member) const noexcept {
    const auto found = std::ranges::lower_bound(members, member, {}, &Entry::id);
    return found != members.end() && found->id == member ? &*found : nullptr;
  }

  [[nodiscard]] std::optional<std::size_t> place_of(const Peer& engine) const noexcept {
    const auto found = std::ranges::find(engines, engine);
    if (found == engines.end()) return std::nullopt;
    return static_cast<std::size_t>(found - engines.begin());
  }

  [[nodiscard]] Tree tree_from(std::size_t root) const noexcept {
    return {engines.size(), root, rules.fanout};
  }

  [[nodiscard]] Head head(Kind kind, MemberId member = MemberId::none,
                          std::uint64_t value = 0) const noexcept {
    return {.kind = kind, .view = id, .group = group, .member = member, .value = value};
  }

  GroupId group = GroupId::none;
  ViewId id = ViewId::none;
  Rules rules;
  /// By id.
  std::pmr::vector<Entry> members;
  /// In the order of their first members, so the owner's comes first.
  std::pmr::vector<Peer> engines;
  /// This engine's place among those.
  std::size_t self = 0;
};

}  // namespace pollux::multicast
