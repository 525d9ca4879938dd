#include "tests/sim/random/groups/promises.hpp"

#include <algorithm>
#include <utility>

namespace pollux::sim::randomized::groups {
namespace {

bool listens(const Tenure& reader, const Tenure& sender) {
  return &reader != &sender || reader.options.own_messages;
}

/// How many of the sender's messages must have reached the reader, if they were owed to it.
std::uint64_t due(const Roll& roll, const Tenure& sender, const Tenure& reader) {
  // It has thrown away its queue, or gave up its join just as the owner granted it.
  if (reader.quit_at != kNever || reader.creator != sender.creator) return 0;
  if (sender.stays() && reader.stays()) return sender.casts.size();
  std::uint64_t count = 0;
  for (std::uint64_t number = 0; number < sender.casts.size(); ++number) {
    const Cast& cast = sender.casts[number];
    if (cast.ending == Status::ok && cast.ended < sender.view_of(reader).left) count = number + 1;
  }
  if (sender.charter->settings.order != Order::total || !reader.stays()) return count;
  // One sequence: what any member has of a sender that has gone, all have.
  for (const Tenure& other : roll.tenures) {
    if (!other.view_of(sender).in_gap) count = std::max(count, other.view_of(sender).next);
  }
  return count;
}

void check_delivery(const Roll& roll, const Tenure& sender, const Tenure& reader) {
  const std::optional<std::uint64_t> from = sender.view_of(reader).owed_from;
  if (!from || !listens(reader, sender)) return;
  const Acquaintance& known = reader.view_of(sender);
  const std::uint64_t until = due(roll, sender, reader);
  if (known.first > from || (*from < until && !known.accounts_for(until - 1))) {
    roll.history.fault("a member misses nothing: ", reader, " was owed ", *from, " up to ", until,
                       " of ", sender, ", and has ", known.first.value_or(0), " up to ",
                       known.next);
  }
}

void check_sequence(History& history, const Tenure& one, const Tenure& other) {
  std::map<std::pair<const Tenure*, std::uint64_t>, Tick> ticks;
  for (const Delivery& delivery : other.deliveries)
    ticks[{delivery.from, delivery.number}] = delivery.tick;
  Tick last = 0;
  for (const Delivery& delivery : one.deliveries) {
    const auto found = ticks.find({delivery.from, delivery.number});
    if (found != ticks.end() && std::exchange(last, found->second) > found->second) {
      return history.fault("one sequence: ", one, " and ", other, " differ at ", delivery.number,
                           " of ", *delivery.from);
    }
  }
}

/// Each barrier that `member` passed beside `other` needs a stay of the other's own.
void check_barriers(History& history, const Tenure& member, const Tenure& other) {
  const Acquaintance& known = member.view_of(other);
  auto match = other.passages.begin();
  for (const Passage& passage : member.passages) {
    if (passage.drained == kNoTick || known.left < passage.drained || other.quit < passage.passed)
      return;
    if (known.joined > passage.entered) continue;
    while (match != other.passages.end() && match->passed < passage.entered) ++match;
    if (match == other.passages.end() || match->entered > passage.passed) {
      return history.fault("a barrier waits for all: ", member, " passed without ", other);
    }
    const auto is_late = [&](const Delivery& delivery) {
      return delivery.from == &other && delivery.number < match->sent &&
             delivery.tick > passage.drained;
    };
    if (std::ranges::any_of(member.deliveries, is_late))
      history.fault("a barrier follows all that was sent: ", member, " lacked some of ", other);
    ++match;
  }
}

/// Whether the member's host and the owner's may have given each other up by then.
bool were_apart(const History& history, const Tenure& member, Instant by) {
  Duration apart{};
  for (const Outage& outage : history.outages) {
    // An engine outlives its members, and so does its quarrel with another.
    if (outage.from > by || outage.until < member.started_at - 3 * history.peer_timeout) continue;
    if (outage.host != Ipv4::any && outage.host != member.host() &&
        outage.host != member.charter->owner) {
      continue;
    }
    if (outage.killed) return true;
    apart += std::min(outage.until, by) - outage.from;
  }
  return apart >= history.peer_timeout / 2;
}

bool was_slow(const History& history, const Tenure& member) {
  Duration away = member.rested;
  for (const Outage& outage : history.outages) {
    if (outage.paused && outage.host == member.host()) away += outage.until - outage.from;
  }
  return away >= member.charter->settings.slow_after / 2;
}

bool is_true_cause(const Roll& roll, const Notice& notice) {
  const Tenure& subject = *notice.about;
  const Charter& charter = *subject.charter;
  const auto count = [&](auto predicate) {
    return static_cast<std::size_t>(std::ranges::count_if(roll.tenures, [&](const Tenure& other) {
      return other.charter == &charter && other.started_at <= notice.at && predicate(other);
    }));
  };
  const auto has_closed = [&](const Tenure& other) {
    return other.creator == &other && other.quit_at <= notice.at;
  };
  const auto was_open = [&](const Tenure& other) {
    return other.creator == &other && other.started_at <= subject.started_at && !has_closed(other);
  };
  switch (notice.event.cause) {
    // A join that has timed out is withdrawn.
    case Cause::left:
      return subject.quit_at <= notice.at ||
             (notice.event.kind == Event::Kind::left && subject.view_of(subject).joined == kNoTick);
    case Cause::too_slow:
      return charter.settings.slow == Slow::evict && was_slow(roll.history, subject);
    case Cause::cut_off:
    case Cause::owner_lost: return were_apart(roll.history, subject, notice.at);
    case Cause::owner_left:
      return subject.creator != nullptr ? has_closed(*subject.creator) : count(has_closed) != 0;
    case Cause::group_full:
      return count([](const Tenure& /*any*/) { return true; }) > charter.settings.max_members;
    case Cause::no_owner:
    case Cause::no_group:
      return notice.at >= subject.started_at + subject.options.timeout &&
             (count(was_open) == 0 || count(has_closed) != 0 ||
              // A view waits for every engine, and behind what is already on its way there.
              !roll.history.outages.empty() || roll.history.heavy_loss);
    default: return false;
  }
}

bool is_true(const Roll& roll, const Tenure& reader, const Notice& notice) {
  switch (notice.event.kind) {
    case Event::Kind::failed: return reader.ending || reader.quit_at != kNever;
    case Event::Kind::gap: return reader.charter->settings.slow == Slow::skip;
    case Event::Kind::slow: return was_slow(roll.history, *notice.about);
    default: return is_true_cause(roll, notice);
  }
}

void check_alone(const Roll& roll, const Tenure& member) {
  for (const Notice& notice : member.notices) {
    if (is_true(roll, member, notice)) continue;
    roll.history.fault("every event has a reason: ", member, " saw ", to_string(notice.event));
  }
  const auto is_denied = [](const Cast& cast) {
    return cast.ending == Status::not_sent && cast.was_received;
  };
  if (std::ranges::any_of(member.casts, is_denied))
    roll.history.fault("not_sent means not delivered: ", member);
}

}  // namespace

void check_promises(const Roll& roll) {
  for (const Tenure& member : roll.tenures) {
    check_alone(roll, member);
    for (const auto& [id, known] : member.others) {
      const Tenure& other = roll.tenures[id];
      if (other.charter != member.charter ||
          (known.first && other.creator != nullptr && other.creator != member.creator)) {
        roll.history.fault("groups do not mix: ", member, " heard of ", other);
      }
      check_delivery(roll, member, other);
      if (other.creator == member.creator) check_barriers(roll.history, member, other);
      if (member.charter->settings.order == Order::total && id < member.id)
        check_sequence(roll.history, member, other);
    }
  }
}

}  // namespace pollux::sim::randomized::groups
