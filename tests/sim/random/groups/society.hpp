#pragma once

#include <deque>
#include <list>

#include "tests/sim/random/groups/participant.hpp"
#include "tests/sim/random/groups/promises.hpp"

namespace pollux::sim::randomized::groups {

/// The groups of one run, and their members.
class Society : Pinned {
 public:
  Society(World& world, History& history, Dice& dice)
      : world_{world}, dice_{dice}, roll_{history} {}
  /// They sign the roll as they go.
  ~Society() { participants.clear(); }

  /// The first at the owner's host creates the group, which blocks. The host must be running.
  Participant& enter(Host& host, const Charter& charter, const MemberOptions& options);
  /// It may block.
  void leave(Participant& participant, Duration timeout);
  void on_killed(const Host& host);
  /// A call has kept the host's one thread, so that none of its members could read.
  void on_blocked(const Host& host, Duration time);

  /// Runs the world until every participant is idle, and all that stay agree on who does.
  bool settle();
  void check() const { check_promises(roll_); }
  /// For when all has been healed: everything must finish, and every promise hold. Then all leave.
  void finish();

  std::deque<Charter> charters;
  std::list<Participant> participants;

 private:
  [[nodiscard]] bool knows_the_members(const Participant& participant) const;
  template <class Done>
  bool await(const char* promise, Done done);

  World& world_;
  Dice& dice_;
  Roll roll_;
};

}  // namespace pollux::sim::randomized::groups
