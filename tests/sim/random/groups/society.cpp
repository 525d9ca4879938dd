#include "tests/sim/random/groups/society.hpp"

#include <algorithm>
#include <set>

namespace pollux::sim::randomized::groups {
namespace {

using namespace std::chrono_literals;

/// Long enough for any backlog to clear, and for any death to be noticed.
constexpr Duration kPatience = 20s;

}  // namespace

Participant& Society::enter(Host& host, const Charter& charter, const MemberOptions& options) {
  const auto is_creator = [&](const Participant& other) {
    return other.tenure().charter == &charter && other.role == Participant::Role::creator;
  };
  const bool creates =
      host.address() == charter.owner && std::ranges::none_of(participants, is_creator);
  return participants.emplace_back(host, charter,
                                   creates ? Participant::Role::creator : Participant::Role::joiner,
                                   options, roll_, dice_);
}

void Society::leave(Participant& participant, Duration timeout) {
  participant.leave(timeout);
  participants.remove_if([&](const Participant& other) { return &other == &participant; });
}

void Society::on_killed(const Host& host) {
  participants.remove_if([&](const Participant& other) { return &other.host == &host; });
}

void Society::on_blocked(const Host& host, Duration time) {
  for (Tenure& tenure : roll_.tenures) {
    if (tenure.host() == host.address() && tenure.stays()) tenure.rested += time;
  }
}

bool Society::knows_the_members(const Participant& participant) const {
  const Tenure& tenure = participant.tenure();
  if (!tenure.stays()) return true;
  std::set<Peer> staying;
  for (const Tenure& other : roll_.tenures) {
    const bool stays = other.stays() && other.creator == tenure.creator;
    const Acquaintance& known = tenure.view_of(other);
    if (stays != (known.joined != kNoTick && known.left == kNoTick)) return false;
    if (stays) staying.insert(other.self);
  }
  const std::vector<Peer> listed = participant.group().members();
  return tenure.creator->stays() && std::ranges::is_permutation(listed, staying);
}

template <class Done>
bool Society::await(const char* promise, Done done) {
  const Instant deadline = world_.now() + kPatience;
  for (Duration pause = 1ms;; pause += pause / 2) {
    world_.run_for(pause);
    const auto late = std::ranges::find_if_not(participants, done);
    if (late == participants.end()) return true;
    if (world_.now() < deadline) continue;
    roll_.history.fault(promise, ": ", late->tenure());
    return false;
  }
}

bool Society::settle() {
  return await("every join and send ends", std::mem_fn(&Participant::is_idle)) &&
         await("all agree on the members", [this](const Participant& participant) {
           return participant.is_idle() && knows_the_members(participant);
         });
}

void Society::finish() {
  for (Participant& participant : participants) participant.rest({});
  if (settle()) {
    const auto is_out = [](const Participant& one) { return !one.is_in_barrier(); };
    // Whatever has befallen it, the group still works.
    for (Participant& participant : participants) participant.post(0, true);
    if (settle()) {
      for (Participant& participant : participants) participant.enter_barrier();
      if (await("a barrier that all have entered ends", is_out) && settle()) check();
    }
  }
  while (!participants.empty())
    leave(dice_.chance(0.8) ? participants.back() : participants.front(), kCloseTimeout);
}

}  // namespace pollux::sim::randomized::groups
