#include "tests/sim/random/groups/tenure.hpp"

namespace pollux::sim::randomized::groups {

const Acquaintance& Tenure::view_of(const Tenure& other) const {
  static constexpr Acquaintance kStranger;
  const auto found = others.find(other.id);
  return found != others.end() ? found->second : kStranger;
}

Bytes Tenure::bytes(std::uint64_t number, std::size_t size) const {
  constexpr std::uint32_t kStride = 1009;
  return bytes_of({.id = id * kStride + static_cast<std::uint32_t>(number), .size = size});
}

Tenure& Roll::open(const Charter& charter, const Peer& self, const MemberOptions& options) {
  Tenure& tenure = tenures.emplace_back(Tenure{.id = static_cast<std::uint32_t>(tenures.size()),
                                               .charter = &charter,
                                               .self = self,
                                               .options = options,
                                               .started_at = history.now()});
  by_peer_[self] = &tenure;
  history.trace(tenure, " starts, with a receive budget of ", options.receive_budget);
  return tenure;
}

void Roll::add(Tenure& reader, const GroupMessage& message) {
  const std::uint64_t number = message.number();
  const auto found = by_peer_.find(message.peer());
  if (found == by_peer_.end()) return history.fault("the right sender: ", reader, " got none");
  Tenure& sender = *found->second;
  const auto expect = [&](bool holds, const char* promise) {
    if (!holds) history.fault(promise, ": ", reader, " got ", number, " of ", sender);
    return holds;
  };
  history.trace(reader, " got ", number, " of ", sender);
  if (!expect(
          number < sender.casts.size() &&
              as_text(message.bytes()) == as_text(sender.bytes(number, sender.casts[number].size)),
          "whole, unaltered and rightly numbered")) {
    return;
  }
  Acquaintance& known = reader.others[sender.id];
  expect(reader.creator != nullptr && !reader.ending, "messages come only to a member");
  expect(reader.charter->settings.order == Order::total ||
             (known.joined != kNoTick && known.left == kNoTick),
         "messages come only from a member");
  expect(&sender != &reader || reader.options.own_messages, "own messages only on request");
  expect(!known.first || (known.in_gap ? number > known.next : number == known.next),
         "once each, in order, with no unannounced gap");
  known.first = known.first.value_or(number);
  known.next = number + 1;
  known.in_gap = false;
  sender.casts[number].was_received = true;
  reader.deliveries.push_back({&sender, number, history.tick()});
}

void Roll::add(Tenure& reader, const Event& event) {
  if (history.traces()) history.trace(reader, " saw: ", to_string(event), ", tag ", event.tag);
  if (event.kind == Event::Kind::writable) return;
  if (event.kind == Event::Kind::completed || event.kind == Event::Kind::failed)
    return add_ending(reader, event);
  const auto found = by_peer_.find(event.peer);
  if (found == by_peer_.end() || reader.ending || !add_news(reader, *found->second, event)) {
    history.fault("events follow from each other: ", reader, " saw ", to_string(event));
  }
}

void Roll::add_ending(Tenure& sender, const Event& event) {
  if (event.kind == Event::Kind::failed) sender.notices.push_back({event, &sender, history.now()});
  if (event.kind == Event::Kind::failed && event.tag == 0) return;
  if (event.tag - 1 >= sender.casts.size() || sender.casts[event.tag - 1].ending) {
    return history.fault("ends once: ", sender, " saw ", to_string(event), ", tag ", event.tag);
  }
  sender.casts[event.tag - 1].ending = event.status;
  sender.casts[event.tag - 1].ended = history.tick();
}

bool Roll::add_news(Tenure& reader, const Tenure& subject, const Event& event) {
  Acquaintance& known = reader.others[subject.id];
  if (event.kind == Event::Kind::joined) {
    // The creator is the eldest, so it is announced first.
    if (reader.creator == nullptr) reader.creator = &subject;
    // A joiner that was given up before it heard of its admission asks again.
    if (known.left != kNoTick && !known.first) known = {};
    // Those who came first get even what it sent while it was joining.
    known.owed_from = reader.view_of(reader).joined == kNoTick ? 0 : reader.casts.size();
    return std::exchange(known.joined, history.tick()) == kNoTick;
  }
  reader.notices.push_back({event, &subject, history.now()});
  switch (event.kind) {
    case Event::Kind::left:
      return known.joined != kNoTick && std::exchange(known.left, history.tick()) == kNoTick;
    case Event::Kind::slow: return known.joined != kNoTick && known.left == kNoTick;
    case Event::Kind::gap:
      if (!known.first) known.first = known.next = event.value;
      return event.value == known.next && !std::exchange(known.in_gap, true);
    case Event::Kind::ended: reader.ending = event.cause; return &subject == &reader;
    default: return false;
  }
}

std::ostream& operator<<(std::ostream& out, const Tenure& tenure) {
  return out << tenure.charter->name << tenure.id << "@" << to_string(tenure.self.address());
}

}  // namespace pollux::sim::randomized::groups
