#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>

#include <pollux/event.hpp>

#include "base/intrusive.hpp"
#include "multicast/context.hpp"

namespace pollux::multicast {

/// A member's application, as its engine reaches it.
class Application {
 public:
  /// Where its sends end, its events go, and streams wait for its room.
  [[nodiscard]] virtual transport::Mailbox& mailbox() noexcept = 0;

  /// These never refuse for a full queue. The first two fail only for want of memory. `packet`,
  /// which may be empty, is where the messages lie.
  [[nodiscard]] virtual bool deliver(const transport::Delivery& delivery, std::uint64_t number,
                                     const pmd::Packet& packet) noexcept = 0;
  [[nodiscard]] virtual std::span<std::byte> take_block(std::size_t size) noexcept = 0;
  virtual void deliver(const Peer& sender, std::uint64_t number, std::span<std::byte> block,
                       std::size_t size) noexcept = 0;
  virtual void give_block(std::span<std::byte> block) noexcept = 0;

  virtual void on_joined(const Rules& rules) noexcept = 0;
  virtual void on_barrier() noexcept = 0;
  virtual void on_ended(Cause cause) noexcept = 0;

 protected:
  ~Application() = default;
};

/// One of this engine's members of a group: what it has yet to send, and what it is in the middle
/// of receiving.
class Member : Pinned {
 public:
  enum class State : std::uint8_t {
    joining,
    /// It is in the installed view, which has yet to be announced.
    admitted,
    active,
    /// It waits for the view without it, and its engine forwards meanwhile.
    leaving,
    ended,
  };

  Member(Context& context, Application& client, std::string_view group_name, Ipv4 owner_host,
         const MemberOptions& options) noexcept;

  [[nodiscard]] Peer peer() const noexcept {
    const transport::Mailbox& mailbox = application.mailbox();
    return Peer{{mailbox.options.address, mailbox.options.port}, mailbox.incarnation};
  }

  void submit(const transport::Submission& submission) noexcept;
  void enter_barrier() noexcept;

  /// Whether it is given what `sender` sends.
  [[nodiscard]] bool listens_to(MemberId sender) const noexcept {
    return state == State::active && application.mailbox().receiving &&
           (own_messages_ || sender != id);
  }
  /// Room depends on what is unread alone, never on messages that are still arriving.
  [[nodiscard]] bool has_room() const noexcept { return unread() < budget(); }
  /// It is behind no longer once half of its budget is free.
  void note_progress() noexcept {
    if (behind_since == kNever || unread() > budget() / 2) [[likely]]
      return;
    behind_since = kNever;
    named_slow = false;
  }

  /// False if it has no memory for the cell, and so cannot go on.
  [[nodiscard]] bool receive(const Peer& sender, const Cell& cell) noexcept;
  /// For a cell that starts messages.
  void skip(const Peer& sender, const Cell& cell) noexcept;
  /// Drops what it has of a message that will never be whole.
  void forget(MemberId sender) noexcept;
  /// False if it has left so many unread that it cannot go on.
  [[nodiscard]] bool tell(const Event& event) noexcept;

  /// Fails the sends that have not left, and all later ones. It must come before destruction.
  void end(Cause cause) noexcept;

  Application& application;
  const std::pmr::string name;
  const Ipv4 owner;
  const Instant join_deadline;

  State state = State::joining;
  GroupId group = GroupId::none;
  MemberId id = MemberId::none;
  /// Why a join has not succeeded so far.
  Cause obstacle = Cause::no_owner;
  /// In the list of those that are joining, or in its group's.
  ListHook hook;
  /// To wake when there is something to send, and when it enters a barrier.
  transport::Task* stream = nullptr;
  transport::Task* barrier = nullptr;

  Queue<transport::Parcel> waiting;
  /// Some of what it has sent has yet to reach everyone.
  bool sending = false;

  bool in_barrier = false;
  /// Its engine has said so.
  bool counted = false;

  /// Null unless it is a client of the daemon.
  DepotAccount account;
  Instant behind_since = kNever;
  bool named_slow = false;

 private:
  /// What is unusual about one sender.
  struct Reception {
    std::span<std::byte> block;
    std::size_t size = 0;
    std::size_t filled = 0;
    std::uint64_t number = 0;
    bool skipping = false;
  };

  [[nodiscard]] std::size_t unread() const noexcept {
    return application.mailbox().budget.unread();
  }
  [[nodiscard]] std::size_t budget() const noexcept {
    return application.mailbox().options.receive_budget;
  }
  void fail(transport::Parcel& parcel) noexcept;
  void place(const Peer& sender, const Cell& cell) noexcept;

  Context& context_;
  bool own_messages_;
  Cause refusal_ = Cause::none;
  std::pmr::map<MemberId, Reception> receptions_;
};

using Members = List<Member, &Member::hook>;

}  // namespace pollux::multicast
