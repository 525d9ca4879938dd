// Each operation has regions of its own, so every byte in them has only two right values.

#include "tests/sim/random/operations.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace pollux::sim::randomized {
namespace {

/// Bytes before and after those that an operation names.
constexpr std::size_t kMargin = 8;
constexpr std::uint64_t kAddend = 0x0101'0101'0101'0101;

Rights right_for(Operation::Kind kind) {
  if (kind == Operation::Kind::fetch_add) return Rights::atomic;
  return kind == Operation::Kind::put ? Rights::write : Rights::read;
}

Bytes content_of(const Operation& operation, bool of_target) {
  return bytes_of({.id = static_cast<std::uint32_t>(2 * operation.tag + (of_target ? 1 : 0)),
                   .size = operation.size + 2 * kMargin});
}

const Area& written_by(const Operation& operation) {
  return operation.kind == Operation::Kind::get ? *operation.local : *operation.remote;
}

std::string before(const Operation& operation) {
  return std::string{as_text(content_of(operation, operation.kind != Operation::Kind::get))};
}

std::uint64_t counter_before(const Operation& operation) {
  return load<std::uint64_t>(&content_of(operation, true)[kMargin]);
}

std::string after(const Operation& operation) {
  std::string text = before(operation);
  std::byte* const to = &std::as_writable_bytes(std::span{text})[kMargin];
  if (operation.kind == Operation::Kind::fetch_add) {
    store(to, counter_before(operation) + kAddend);
  } else {
    copy_bytes(to, content_of(operation, operation.kind == Operation::Kind::get)
                       .subspan(kMargin, operation.size));
  }
  return text;
}

Remote aim(const Operation& operation, Dice& dice) {
  Remote remote{Peer{operation.target->address}, operation.remote->region().key(), kMargin};
  if (operation.flaw == Cause::wrong_key) {
    remote.key = RegionKey{static_cast<std::uint64_t>(remote.key) ^ (1ULL << dice.below(64))};
  } else if (operation.flaw == Cause::out_of_range) {
    remote.offset = dice.one_of<std::uint64_t>({2 * kMargin + 1, UINT64_MAX - 7, 1ULL << 32U});
  } else if (operation.flaw == Cause::misaligned) {
    remote.offset += 1 + dice.below(7);
  }
  return remote;
}

Status start(const Operation& operation, Sender& sender, Dice& dice) {
  const Remote remote = aim(operation, dice);
  const Slice slice = operation.local->region().slice(kMargin, operation.size);
  const SendOptions options{.tag = operation.tag,
                            .notify = true,
                            .confirm = dice.chance(0.2),
                            .notice = operation.notice};
  if (operation.kind == Operation::Kind::get) return sender.try_get(remote, slice, options);
  if (operation.kind == Operation::Kind::fetch_add)
    return sender.try_fetch_add(remote, kAddend, options);
  return dice.chance(0.5) ? sender.try_put(remote, slice, options)
                          : sender.try_put(remote, slice.bytes(), options);
}

bool is_true(const Operation& operation, const Event& ending) {
  switch (ending.cause) {
    case Cause::none: return operation.flaw == Cause::none;
    case Cause::region_closed: return !written_by(operation).is_open();
    case Cause::wrong_key:
      return operation.flaw == Cause::wrong_key || !operation.remote->is_open() ||
             operation.target->ending_from != kNever;
    case Cause::out_of_range:
    case Cause::misaligned:
    case Cause::no_right: return operation.flaw == ending.cause;
    // The others are checked as those of sends are.
    default: return true;
  }
}

bool is_partly_done(const Operation& operation, std::string_view content) {
  if (operation.kind == Operation::Kind::fetch_add) return false;
  const std::string first = before(operation);
  const std::string last = after(operation);
  for (std::size_t at = 0; at < content.size(); ++at) {
    if (content[at] != first[at] && content[at] != last[at]) return false;
  }
  return true;
}

void check(History& history, const Operation& operation) {
  const auto expect = [&](bool holds, const char* promise) {
    if (!holds) history.fault(promise, ": operation ", operation.tag - kFirstOperation);
  };
  const std::optional<Event>& ending = operation.ending;
  const std::string_view content = written_by(operation).content();
  const bool done = content == after(operation);
  const bool untouched = content == before(operation);
  const bool succeeded = ending && ending->status == Status::ok;
  expect(ending || operation.from->end != Life::End::drained, "ends once");
  expect(done || untouched || is_partly_done(operation, content), "runs once, and in its range");
  expect(untouched || operation.flaw == Cause::none, "what is refused touches nothing");
  expect(untouched || !ending || ending->status != Status::not_sent, "not_sent touches nothing");
  expect(done || !succeeded, "success means done");
  expect(!succeeded || operation.kind != Operation::Kind::fetch_add ||
             ending->value == counter_before(operation),
         "fetch_add gives the earlier value");
  expect(!ending || operation.kind != Operation::Kind::get || content == operation.filled,
         "a get writes nothing once it has ended");
  expect(operation.notices <= (operation.notice ? 1 : 0), "one notice, on request");
  expect(!succeeded || !operation.notice || operation.notices != 0 ||
             !operation.target->handles_events || operation.target->end != Life::End::drained,
         "a put's notice arrives");
}

}  // namespace

void operate(Actor& from, Actor& target, History& history, Dice& dice) {
  Operation operation{
      .tag = kFirstOperation + history.tick(),
      .kind = dice.one_of({Operation::Kind::put, Operation::Kind::get, Operation::Kind::fetch_add}),
      .from = &from.life(),
      .target = &target.life()};
  const bool adds = operation.kind == Operation::Kind::fetch_add;
  operation.size =
      adds ? sizeof kAddend : from.draw_size(dice.chance(0.1) ? kLargeMessage : 30'000);
  operation.notice = operation.kind == Operation::Kind::put && dice.chance(0.5);
  if (dice.chance(0.25)) {
    operation.flaw = dice.one_of({Cause::wrong_key, Cause::out_of_range, Cause::no_right,
                                  adds ? Cause::misaligned : Cause::none});
  }
  const Rights needed = right_for(operation.kind);
  const auto others = static_cast<Rights>(dice.below(8) & ~static_cast<unsigned>(needed));
  operation.remote = &target.add_area(content_of(operation, true),
                                      operation.flaw == Cause::no_right ? others : others | needed);
  operation.local = &from.add_area(content_of(operation, false), Rights::none);
  const Status status = start(operation, from.endpoint(), dice);
  history.trace(from.life(), " tries operation ", operation.tag - kFirstOperation, " of kind ",
                static_cast<int>(operation.kind), ", ", operation.size, " B, on ", target.life(),
                ", flaw ", to_string(operation.flaw), ": ", to_string(status));
  if (status == Status::ok) {
    history.operations.emplace(operation.tag, std::move(operation));
  } else if (status != Status::would_block && status != Status::peer_failed) {
    history.fault("an operation is refused for a reason: ", to_string(status));
  }
}

void follow_operation(History& history, const Life& reader, const Event& event) {
  const auto found = history.operations.find(event.tag);
  if (found == history.operations.end()) return history.fault("nobody made ", to_string(event));
  Operation& operation = found->second;
  if (event.kind == Event::Kind::written) {
    ++operation.notices;
    if (&reader != operation.target || written_by(operation).content() != after(operation)) {
      history.fault("a notice follows its bytes: ", reader, " saw ", to_string(event));
    }
  } else if (&reader != operation.from || operation.ending) {
    history.fault("ends once: ", reader, " saw ", to_string(event));
  } else if (!is_true(operation, event)) {
    history.fault("an operation ends as it deserves: ", reader, " saw ", to_string(event));
  } else {
    operation.ending = event;
    if (operation.kind == Operation::Kind::get) operation.filled = operation.local->content();
  }
}

void check_operations(History& history) {
  for (const auto& [tag, operation] : history.operations) check(history, operation);
  if (std::ranges::any_of(history.areas, &Area::was_written_after_closing)) {
    history.fault("nothing writes to a closed region");
  }
}

}  // namespace pollux::sim::randomized
