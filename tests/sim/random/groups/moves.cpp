// What members do in a trial. What befalls their hosts is in ../moves.cpp.

#include "tests/sim/random/groups/moves.hpp"

#include <array>
#include <iterator>

namespace pollux::sim::randomized::groups {
namespace {

using namespace std::chrono_literals;

/// A move's participant has a host that is running.
struct Move {
  unsigned weight;
  void (*make)(Trial&, Participant&);
};

void enter(Trial& trial, Host& host, const Charter& charter) {
  if (!host.alive() || host.paused()) return;
  Dice& dice = trial.dice;
  const auto budget = [&] { return dice.one_of<std::size_t>({16 << 10, 100 << 10, 32 << 20}); };
  Participant& participant = trial.society.enter(host, charter,
                                                 {.timeout = dice.one_of<Duration>({1s, 5s}),
                                                  .own_messages = dice.chance(0.7),
                                                  .receive_budget = budget(),
                                                  .send_budget = budget()});
  if (dice.chance(0.3)) participant.post(dice.up_to(4096), dice.chance(0.5));
}

std::size_t draw_size(Trial& trial, const Participant& participant, std::size_t most) {
  if (!trial.dice.chance(0.2)) return trial.dice.up_to(most);
  // About where one frame ends, or two.
  return participant.group().frame_capacity() * trial.dice.one_of({1U, 1U, 2U}) - 8 +
         trial.dice.below(16);
}

void send_few(Trial& trial, Participant& participant) {
  for (std::uint64_t count = 1 + trial.dice.up_to(8); count > 0; --count)
    participant.post(draw_size(trial, participant, 4096), trial.dice.chance(0.5));
}

void send_large(Trial& trial, Participant& participant) {
  const std::size_t size = trial.dice.below(trial.dice.chance(0.1) ? kLargeMessage : 40'000);
  participant.post(size, trial.dice.chance(0.5));
}

void flood(Trial& trial, Participant& participant) {
  const auto size = trial.dice.one_of<std::size_t>({8, 200, 1400});
  for (std::uint64_t count = trial.dice.below(60); count > 0; --count)
    participant.post(size, trial.dice.chance(0.1));
}

void send_and_wait(Trial& trial, Participant& participant) {
  const std::size_t size = draw_size(trial, participant, 20'000);
  participant.send_and_wait(size, trial.dice.up_to(100ms));
}

void rest(Trial& trial, Participant& participant) { participant.rest(trial.draw_outage()); }

/// Most of the group, so that many barriers are passed and some wait for long.
void meet(Trial& trial, Participant& participant) {
  for (Participant& other : trial.society.participants) {
    if (other.tenure().charter == participant.tenure().charter && !other.host.paused() &&
        trial.dice.chance(0.9)) {
      other.enter_barrier();
    }
  }
}

void leave(Trial& trial, Participant& participant) {
  if (participant.role == Participant::Role::creator && trial.dice.chance(0.7)) return;
  trial.society.leave(participant, trial.dice.up_to(1s));
}

constexpr std::array kMoves{
    Move{10, send_few}, Move{3, send_large}, Move{3, flood}, Move{1, send_and_wait},
    Move{2, rest},      Move{3, meet},       Move{2, leave},
};

}  // namespace

void found(Trial& trial) {
  Dice& dice = trial.dice;
  for (const char name : std::string_view{"abc"}.substr(0, 1 + dice.below(3))) {
    Host& owner = dice.among(trial.world.hosts());
    const GroupSettings settings{
        .fanout = dice.one_of<std::size_t>({1, 1, 2, 3, kMaxFanout}),
        .order = dice.one_of({Order::sender, Order::total}),
        .slow = dice.one_of({Slow::wait, Slow::evict, Slow::skip}),
        .slow_after = dice.one_of<Duration>({5ms, 50ms, 1s}),
        .max_members = dice.one_of<std::size_t>({3, kMaxMembers, kMaxMembers, kMaxMembers}),
        .window = dice.one_of<std::size_t>({kMinGroupWindow, 3, 16, 512})};
    const Charter& charter =
        trial.society.charters.emplace_back(Charter{{name}, owner.address(), settings});
    trial.history.trace("group ", name, " at ", to_string(owner.address()), ": fanout ",
                        settings.fanout, ", order ", static_cast<int>(settings.order), ", slow ",
                        static_cast<int>(settings.slow), " after ", settings.slow_after.count(),
                        " ns, window ", settings.window);
    for (Host& host : trial.world.hosts()) {
      if (&host == &owner || dice.chance(0.7)) enter(trial, host, charter);
    }
  }
}

void play(Trial& trial) {
  static const std::vector<Move> deck = [] {
    std::vector<Move> moves;
    for (const Move& move : kMoves) moves.insert(moves.end(), move.weight, move);
    return moves;
  }();
  Dice& dice = trial.dice;
  std::list<Participant>& participants = trial.society.participants;
  if (dice.chance(0.3)) {
    const Charter& charter = dice.among(trial.society.charters);
    enter(trial, dice.among(trial.world.hosts()), charter);
  }
  for (std::uint64_t count = dice.below(4); count > 0 && !participants.empty(); --count) {
    Participant& participant = *std::next(
        participants.begin(), static_cast<std::ptrdiff_t>(dice.below(participants.size())));
    if (participant.host.paused()) continue;
    if (participant.tenure().ending && participant.is_idle() && dice.chance(0.5)) {
      // Its place goes to a new member, and it stays for the checks.
      enter(trial, participant.host, *participant.tenure().charter);
    } else {
      const Host& host = participant.host;
      const Instant start = trial.world.now();
      dice.among(deck).make(trial, participant);
      trial.society.on_blocked(host, trial.world.now() - start);
    }
  }
  // So that what befalls a host comes in the middle of a message or a change.
  trial.world.run_for(dice.up_to(200us));
}

}  // namespace pollux::sim::randomized::groups
