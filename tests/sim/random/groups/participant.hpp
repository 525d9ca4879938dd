#pragma once

#include <deque>
#include <optional>

#include "tests/sim/model/world.hpp"
#include "tests/sim/random/dice.hpp"
#include "tests/sim/random/groups/tenure.hpp"

namespace pollux::sim::randomized::groups {

/// An application with one membership. It reads by itself, sends what it has been given as room
/// appears, and writes all that it does and sees into the roll.
class Participant : Pinned {
 public:
  enum class Role : std::uint8_t { creator, joiner };

  /// A creator blocks until its group exists.
  Participant(Host& home, const Charter& charter, Role part, const MemberOptions& options,
              Roll& roll, Dice& dice);
  ~Participant() { leave({}); }

  [[nodiscard]] const Tenure& tenure() const { return tenure_; }
  [[nodiscard]] const Group& group() const { return group_; }
  /// It is no longer joining, has sent everything, and has heard how each send ended.
  [[nodiscard]] bool is_idle() const;
  [[nodiscard]] bool is_in_barrier() const;

  /// By any of the calls that never wait.
  void post(std::size_t size, bool notify);
  void send_and_wait(std::size_t size, Duration timeout);
  void enter_barrier();
  /// It reads nothing for so long.
  void rest(Duration time);
  /// It may block.
  void leave(Duration timeout);

  Host& host;
  const Role role;

 private:
  struct Posted {
    std::size_t size;
    bool notify;
  };

  void step();
  void read();
  void send_next();
  void send_burst();
  void try_barrier();
  [[nodiscard]] SendOptions options_for(const Posted& posted) const;
  void record(const Posted& posted, Status status);

  Roll& roll_;
  History& history_ = roll_.history;
  Dice& dice_;
  Group group_;
  Tenure& tenure_;
  std::optional<Application> application_;

  std::deque<Posted> backlog_;
  bool awaits_writable_ = false;
  /// A call has returned `closed`, so the `ended` event must follow.
  bool was_refused_ = false;
  Instant reads_from_;
};

}  // namespace pollux::sim::randomized::groups
