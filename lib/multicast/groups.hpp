#pragma once

#include <map>
#include <memory_resource>
#include <set>
#include <string_view>
#include <vector>

#include "multicast/context.hpp"
#include "multicast/membership.hpp"
#include "multicast/owner.hpp"

namespace pollux::multicast {

/// All groups of one engine: takes each cell to its group, and members through their joining.
class Groups final : Courier::Addressee, transport::Task {
 public:
  struct Config {
    Ipv4 address = Ipv4::any;
    std::size_t frame_payload = 0;
    /// The most packed bytes that an application can be handed at once.
    std::size_t largest_cell = 0;
    Duration peer_timeout{};
    bool devices_read = false;
  };

  Groups(const Config& config, transport::Transport& transport, transport::PortReserve& reserve,
         Tally& tally);
  ~Groups() override = default;

  [[nodiscard]] Context& context() noexcept { return context_; }

  [[nodiscard]] bool owns(std::string_view name) const noexcept;
  void create(Member& creator, const GroupSettings& settings) noexcept;
  void join(Member& member) noexcept;
  /// The member ends once the owner has answered.
  void leave(Member& member) noexcept;
  /// It ends now.
  void expel(Member& member) noexcept;
  [[nodiscard]] std::vector<Peer> members_beside(const Member& member);

  void trim() noexcept {
    courier_.trim();
    depot_.trim();
  }

 private:
  void on_cell(const Peer& engine, Cell&& cell) noexcept override;
  void on_lost(const Peer& engine) noexcept override;
  bool transmit() noexcept override { return false; }
  void expire() noexcept override;

  /// These return false if it breaks the rules.
  [[nodiscard]] bool on_word(const Peer& engine, Cell&& cell) noexcept;
  [[nodiscard]] bool on_join(const Peer& engine, Bytes body) noexcept;
  [[nodiscard]] bool on_refusal(const Peer& engine, Bytes body) noexcept;
  [[nodiscard]] bool on_view(const Peer& engine, const Cell& cell) noexcept;
  void on_stranger(const Peer& engine, const Head& head) noexcept;

  void ask_to_join(const Member& member) noexcept;
  [[nodiscard]] Instant tick_joins() noexcept;
  [[nodiscard]] Membership* membership_of(const Member& member) noexcept;
  /// Destroys what is over, and stops watching the engines that no group needs.
  void tidy() noexcept;

  transport::Secrets& secrets_;
  Depot depot_;
  Courier courier_;
  Context context_;
  Members joining_;
  Instant ask_at_;
  Duration ask_gap_{};
  std::pmr::map<GroupId, Owner> owners_;
  std::pmr::map<GroupId, Membership> memberships_;
};

}  // namespace pollux::multicast
