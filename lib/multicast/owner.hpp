#pragma once

#include <map>
#include <memory_resource>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "multicast/context.hpp"

namespace pollux::multicast {

/// Decides who is in a group, and takes all of its engines from one view to the next: it sends each
/// the view, and `go` once all have installed it. Its own engine is one of them like any other.
class Owner : Pinned {
 public:
  Owner(Context& context, GroupId group, std::string_view name, const GroupSettings& settings,
        const Peer& creator) noexcept;

  [[nodiscard]] bool is_named(std::string_view name) const noexcept {
    return !ending_ && name == name_;
  }
  [[nodiscard]] bool needs(Ipv4 host) const noexcept { return engine_on(host) != nullptr; }
  /// Every engine has been told that the group has ended. It is to be destroyed.
  [[nodiscard]] bool is_over() const noexcept { return ending_ && engines_.empty(); }

  /// Returns why not, if it refuses.
  [[nodiscard]] Cause on_join(Entry entry) noexcept;
  /// False if the engine is not in the group.
  [[nodiscard]] bool on_word(const Peer& engine, const Head& head) noexcept;
  void on_lost(const Peer& engine) noexcept;
  /// Returns when it is next due.
  [[nodiscard]] Instant tick() noexcept;

 private:
  struct Engine {
    /// Has been sent the view, and has yet to install it.
    bool awaited = false;
    /// Is in the view that was last sent.
    bool in_view = false;
    std::size_t members = 0;
    Instant suspected_at = Instant::min();
  };

  [[nodiscard]] Head head(Kind kind, MemberId member = MemberId::none) const noexcept {
    return {.kind = kind, .view = view_, .group = group_, .member = member};
  }
  [[nodiscard]] const Peer* engine_on(Ipv4 host) const noexcept;
  [[nodiscard]] Entry* member_at(const Peer& engine, MemberId id) noexcept;
  [[nodiscard]] Cause cause_of_leaving(const Head& leave) const noexcept;
  void remove(Entry& entry, Cause cause) noexcept;
  void remove(Peer engine) noexcept;
  void on_stalled(Entry& entry) noexcept;
  void on_suspect(Ipv4 host) noexcept;
  void on_installed(Engine& engine) noexcept;
  void change() noexcept;
  void publish() noexcept;
  void send_view(const Peer& engine) noexcept;
  void finish_view() noexcept;

  Context& context_;
  GroupId group_;
  std::pmr::string name_;
  Rules rules_;
  std::size_t max_members_;
  /// By id. Those that have gone stay until a view has said so.
  std::pmr::vector<Entry> entries_;
  std::size_t members_ = 0;
  std::uint32_t last_id_ = 0;
  /// The newest member of a view that has been sent, and of one that has run.
  MemberId last_published_ = MemberId::none;
  MemberId last_announced_ = MemberId::none;
  std::pmr::map<Peer, Engine> engines_;
  /// To be named, once no view is being installed.
  std::pmr::set<MemberId> slow_;

  ViewId view_ = ViewId::none;
  SharedCargo published_;
  std::size_t awaited_ = 0;
  bool changed_ = false;
  /// The published view names an engine or a member that is not there, and so must not run.
  bool broken_ = false;
  bool ending_ = false;
  Instant published_at_;
  Instant calm_until_;
  Instant watch_at_;
};

}  // namespace pollux::multicast
