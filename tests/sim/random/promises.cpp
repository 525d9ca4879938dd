#include "tests/sim/random/promises.hpp"

#include <algorithm>

#include <boost/range/adaptor/reversed.hpp>

#include "tests/sim/random/operations.hpp"
#include "transport/peer_table.hpp"

namespace pollux::sim::randomized {
namespace {

using Kind = Event::Kind;

bool has_handshake(const Life& life) {
  return life.options.mode == Mode::ordered || life.options.mode == Mode::unordered;
}

bool is_reliable(const Life& life) { return life.options.mode != Mode::unreliable; }

bool has_failed(const Send& send) { return send.ending && send.ending->kind == Kind::failed; }

/// Whether a send that was not reported as failed has succeeded.
bool heard_every_failure(const Life& life) {
  return life.end != Life::End::killed && life.untold == Status::ok;
}

/// A receiver that keeps nothing can refuse a frame and later take the network's copy of it.
bool knows_what_was_not_sent(const History& history, const Life& life) {
  return life.options.mode != Mode::at_least_once || !history.duplicates;
}

template <class Predicate>
bool any_life_at(const History& history, Address address, Predicate predicate) {
  return std::ranges::any_of(
      history.lives, [&](const Life& life) { return life.address == address && predicate(life); });
}

bool may_reach(const Send& send, const Life& life) {
  return send.to.incarnation() == Incarnation::any || send.to.incarnation() == life.incarnation;
}

/// Whether the message may have lain unread in an endpoint when that ended.
bool may_be_unread(const History& history, const Send& send) {
  return any_life_at(history, send.to.address(), [&](const Life& life) {
    return may_reach(send, life) && life.end != Life::End::drained && life.ended_at >= send.at;
  });
}

void check_receipts(History& history, const Send& send) {
  if (has_handshake(*send.from) && send.receipts.size() > 1) {
    history.fault("never repeated: ", send, " arrived ", send.receipts.size(), " times");
  }
  for (const Receipt& receipt : send.receipts) {
    if (!may_reach(send, *receipt.by)) history.fault("no reply reaches a successor: ", send);
  }
}

void check_ending(History& history, const Send& send) {
  const Life& from = *send.from;
  const bool notifies = send.options.notify || send.options.confirm;
  if (!send.ending && notifies && from.handles_events && from.end == Life::End::drained) {
    history.fault("ends once: no ending for ", send);
  }
  if (has_failed(send)) {
    if (send.ending->status == Status::not_sent && !send.receipts.empty() &&
        knows_what_was_not_sent(history, from)) {
      history.fault("not_sent is never delivered: ", send);
    }
    return;
  }
  if (send.ending && !notifies) history.fault("success is reported on request: ", send);
  if (!is_reliable(from)) return;

  const bool succeeded = send.ending || (send.options.tag != 0 && heard_every_failure(from));
  if (succeeded && send.receipts.empty() &&
      (send.options.confirm || !may_be_unread(history, send))) {
    history.fault("success means delivered: ", send);
  } else if (send.ending && send.options.confirm && send.receipts.front().tick > send.ended) {
    history.fault("confirmed means taken: ", send);
  }
}

/// The failures of sends without tags can only be counted.
void check_untagged(History& history, const Life& life) {
  struct Count {
    int sent, delivered, missing, failed, not_sent;
  };
  std::map<Peer, Count> counts;
  for (const auto& [id, send] : history.sends) {
    if (send.from != &life || send.options.tag != 0) continue;
    Count& count = counts[send.to];
    ++count.sent;
    if (!send.receipts.empty()) {
      ++count.delivered;
    } else if (!may_be_unread(history, send)) {
      ++count.missing;
    }
  }
  for (const Sighting& seen : life.sightings) {
    if (seen.event.kind != Kind::failed || seen.event.tag != 0) continue;
    ++counts[seen.event.peer].failed;
    if (seen.event.status == Status::not_sent) ++counts[seen.event.peer].not_sent;
  }
  for (const auto& [peer, count] : counts) {
    const auto fault = [&, to = peer.address()](const char* promise) {
      history.fault(promise, ": sends without tags from ", life, " to ", to_string(to));
    };
    if (count.failed > count.sent) fault("ends once");
    if (count.not_sent + count.delivered > count.sent && knows_what_was_not_sent(history, life)) {
      fault("not_sent is never delivered");
    }
    if (count.missing > count.failed && is_reliable(life) && heard_every_failure(life)) {
      fault("success means delivered");
    }
  }
}

/// Whether `later` may arrive although `skipped`, which was sent before it, never does.
bool may_skip(const History& history, const Send& skipped, const Send& later) {
  const Life& reader = *later.receipts.front().by;
  if (!may_reach(skipped, reader)) return true;
  // It went to a predecessor: with success, or else `later` names the successor and so knows.
  if ((!has_failed(skipped) || later.to.incarnation() != Incarnation::any) &&
      any_life_at(history, reader.address, [&](const Life& life) {
        return life.opened_at < reader.opened_at && may_reach(skipped, life);
      })) {
    return true;
  }
  if (!later.from->handles_events) {
    return std::ranges::any_of(later.from->refusals, [&](const auto& refusal) {
      return refusal.first == reader.address && refusal.second > skipped.tick &&
             refusal.second < later.tick;
    });
  }
  return std::ranges::any_of(later.from->sightings, [&](const Sighting& seen) {
    return seen.event.kind == Kind::failed && seen.event.peer.address() == reader.address &&
           seen.tick > skipped.tick && seen.tick < later.tick;
  });
}

void check_order(History& history, const Life& life) {
  struct Stream {
    std::map<const Life*, Tick> latest;
    std::vector<const Send*> skipped;
  };
  std::map<std::pair<unsigned, Address>, Stream> streams;
  for (const auto& [id, send] : history.sends) {
    if (send.from != &life) continue;
    Stream& stream = streams[{send.lane, send.to.address()}];
    if (send.receipts.empty()) {
      stream.skipped.push_back(&send);
      continue;
    }
    const Receipt& receipt = send.receipts.front();
    if (std::exchange(stream.latest[receipt.by], receipt.tick) > receipt.tick) {
      history.fault("in order: ", send, " overtook an earlier message");
    }
    for (const Send* skipped : std::exchange(stream.skipped, {})) {
      if (!may_skip(history, *skipped, send)) {
        history.fault("no silent gap: ", send, " arrived without ", *skipped);
      }
    }
  }
}

void check_resets(History& history, const Life& life) {
  struct Source {
    const Send* latest = nullptr;
    bool reset = false;
    /// When the newest incarnation that is known here opened.
    Instant newest;
  };
  std::map<Address, Source> sources;
  for (const Sighting& seen : life.sightings) {
    if (seen.event.kind == Kind::peer_reset) {
      Source& source = sources[seen.event.peer.address()];
      source.reset = true;
      if (const Life* named = history.life_of(seen.event.peer)) source.newest = named->opened_at;
      if (!any_life_at(history, seen.event.peer.address(),
                       [&](const Life& other) { return other.ended_at <= seen.at; })) {
        history.fault("peer_reset follows a restart: ", life, " saw one without");
      }
    }
    if (seen.message == nullptr || !has_handshake(*seen.message->from)) continue;
    const Send& send = *seen.message;
    Source& source = sources[send.from->address];
    if (send.from->opened_at < source.newest) {
      history.fault("nothing older after peer_reset: ", send);
    }
    if (source.latest != nullptr && source.latest->from != send.from && !source.reset &&
        seen.at - source.latest->at < transport::kRetirement) {
      history.fault("peer_reset between incarnations: none before ", send);
    }
    source = {&send, false, send.from->opened_at};
  }
}

/// Whether the two were apart for long enough that one may have given up the other.
bool were_apart(const History& history, const Life& life, const Sighting& seen) {
  const Ipv4 own = life.address.host;
  // A host does not count the time in which it is paused, but its peers do.
  const bool given_up = seen.event.cause == Cause::flow_dropped;
  Instant since =
      seen.after - 2 * std::max<Duration>(history.peer_timeout, std::chrono::seconds{1});
  Duration apart{};
  for (const Outage& outage : boost::adaptors::reverse(history.outages)) {
    if (outage.from > seen.at || outage.until < since) continue;
    const Duration length = std::min(outage.until, seen.at) - outage.from;
    if (outage.host == own && outage.paused) {
      since -= length;
      if (!given_up) continue;
    }
    if (outage.host == Ipv4::any || outage.host == own ||
        outage.host == seen.event.peer.address().host) {
      apart += length;
    }
  }
  return apart >= history.peer_timeout / 2;
}

bool is_true(const History& history, const Life& life, const Sighting& seen) {
  const Peer& peer = seen.event.peer;
  const auto any_life = [&](auto predicate) {
    return any_life_at(history, peer.address(), predicate);
  };
  const auto had_gone = [&](const Life& other) { return other.ending_from <= seen.at; };
  const auto was_open = [&](const Life& other) {
    return other.opened_at < seen.after - history.peer_timeout && !had_gone(other);
  };
  switch (seen.event.cause) {
    case Cause::no_port: return !any_life(was_open) || were_apart(history, life, seen);
    case Cause::no_host:
    case Cause::peer_silent:
    case Cause::flow_dropped: return were_apart(history, life, seen);
    case Cause::peer_closed:
    case Cause::peer_restarted: {
      const Life* const named = history.life_of(peer);
      return named != nullptr ? had_gone(*named) : any_life(had_gone);
    }
    case Cause::too_large:
      return any_life(
          [](const Life& other) { return other.options.max_message < kLargestMessage; });
    case Cause::closed: return had_gone(life);
    case Cause::earlier_failure: return true;
    case Cause::frames_lost: return false;
    case Cause::wrong_key:
    case Cause::out_of_range:
    case Cause::misaligned:
    case Cause::no_right:
    case Cause::region_closed: return seen.event.tag >= kFirstOperation;
    case Cause::none:
    case Cause::too_many_peers: return false;
    default: break;
  }
  return false;
}

void check_causes(History& history, const Life& life) {
  for (const Sighting& seen : life.sightings) {
    if ((seen.event.kind == Kind::failed || seen.event.kind == Kind::peer_dead) &&
        !is_true(history, life, seen)) {
      history.fault("a live peer is never given up: ", life, " saw: ", to_string(seen.event));
      return;
    }
  }
}

}  // namespace

void check_promises(History& history) {
  check_operations(history);
  for (const auto& [id, send] : history.sends) {
    check_receipts(history, send);
    check_ending(history, send);
  }
  for (const Life& life : history.lives) {
    check_untagged(history, life);
    if (life.options.mode == Mode::ordered) check_order(history, life);
    if (life.handles_events) check_resets(history, life);
    check_causes(history, life);
  }
}

}  // namespace pollux::sim::randomized
