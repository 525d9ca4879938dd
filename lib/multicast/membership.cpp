#include "multicast/membership.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

namespace pollux::multicast {
namespace {

using State = Member::State;

/// How often a member that is behind is looked at, to see it catch up.
constexpr Duration kLookAtSlow = std::chrono::milliseconds{10};

/// The loop's body may end the member.
template <class Visit>
void for_each_member(Members& members, Visit visit) noexcept {
  for (auto at = members.begin(); at != members.end();) visit(*at++);
}

}  // namespace

Membership::Membership(Context& context, GroupId group, const Peer& owner,
                       const Rules& rules) noexcept
    : context_{context},
      owner_{owner},
      view_{context.depot.memory()},
      streams_{context.depot.memory()},
      news_{context.depot.memory()},
      departed_{context.depot.memory()},
      hello_at_{context.now() + context.heartbeat()} {
  view_.group = group;
  view_.rules = rules;
}

void Membership::install(ViewId id, std::span<const Entry> entries, Members& joining) noexcept {
  running_ = false;
  barrier_.stop();
  for (auto& [sender, stream] : streams_) stream.unplace();
  view_.id = id;
  take_members(entries, joining);
  take_view(entries);
  tell_owner(Kind::installed);
  context_.tally.add(Counter::group_views);
}

void Membership::take_members(std::span<const Entry> entries, Members& joining) noexcept {
  for_each_member(members_, [&](Member& member) {
    const auto entry = std::ranges::find(entries, member.id, &Entry::id);
    if (entry != entries.end() && entry->cause == Cause::none && entry->engine() == context_.self)
      return;
    const Cause cause =
        entry != entries.end() && entry->cause != Cause::none ? entry->cause : Cause::cut_off;
    close_stream(member.id, cause);
    member.end(cause);
  });
  for (const Entry& entry : entries) {
    if (entry.engine() != context_.self || entry.cause != Cause::none ||
        std::ranges::contains(members_, entry.id, &Member::id)) {
      continue;
    }
    const auto joiner = std::ranges::find(joining, entry.peer(), &Member::peer);
    if (joiner == joining.end() || joiner->owner != owner_.address().host) {
      report_gone(entry.id, Cause::cut_off);
      continue;
    }
    Member& member = *joiner;
    member.hook.unlink();
    members_.push_back(member);
    member.group = view_.group;
    member.id = entry.id;
    member.state = State::admitted;
    member.barrier = &barrier_;
  }
}

void Membership::take_view(std::span<const Entry> entries) noexcept {
  View next{context_.depot.memory()};
  std::pmr::set<Peer> engines{context_.depot.memory()};
  for (const Entry& entry : entries) {
    if (entry.cause != Cause::none) continue;
    next.members.push_back(entry);
    if (engines.insert(entry.engine()).second) next.engines.push_back(entry.engine());
    if (!view_.members.empty() && view_.find(entry.id) == nullptr) {
      news_.push_back({.kind = Event::Kind::joined, .peer = entry.peer()});
    }
  }
  view_.members.swap(next.members);
  view_.engines.swap(next.engines);
  view_.self = view_.place_of(context_.self).value_or(0);
  if (is_over()) return;
  for (Entry earlier : next.members) {
    if (view_.find(earlier.id) != nullptr) continue;
    const auto entry = std::ranges::lower_bound(entries, earlier.id, {}, &Entry::id);
    earlier.cause =
        entry != entries.end() && entry->id == earlier.id ? entry->cause : Cause::cut_off;
    on_departure(earlier);
  }
}

void Membership::on_departure(const Entry& entry) noexcept {
  news_.push_back({.kind = Event::Kind::left, .cause = entry.cause, .peer = entry.peer()});
  close_stream(entry.id, entry.cause);
  if (!is_sequenced()) {
    for (Member& member : members_) member.forget(entry.id);
    return;
  }
  // Every member must stop at the same one of its messages.
  departed_[entry.id] = entry;
  if (view_.self == 0) sequenced().sequence({view_.head(Kind::last_word, entry.id)}, Seq{});
}

void Membership::go() noexcept {
  if (std::exchange(running_, true)) return;
  for (Member& member : members_) {
    if (member.state == State::active) {
      for (const Event& event : news_) tell(member, event);
    } else if (member.state == State::admitted) {
      member.state = State::active;
      for (const Entry& entry : view_.members)
        tell(member, {.kind = Event::Kind::joined, .peer = entry.peer()});
      member.application.on_joined(view_.rules);
    }
    member.stream = stream_of(member.id);
  }
  news_.clear();
  if (is_sequenced()) context_.scheduler.wake(sequenced());
  barrier_.start();
}

bool Membership::on_cell(const Peer& engine, Cell&& cell) noexcept {
  const Head head = cell.head;
  if (head.view != view_.id) return false;
  // Whoever sends in this view has had the owner's `go`, which may be slower to reach us.
  if (!running_) [[unlikely]] {
    if (!view_.place_of(engine)) return false;
    go();
  }
  if (head.is_cell()) [[likely]] {
    if (head.kind == Kind::packed) cell.messages = transport::count_packed(cell.bytes());
    Stream* const stream = stream_of(head.stream());
    if (stream == nullptr || !stream->is_child_of(engine) || !is_sound(cell)) return false;
    if (cell.cargo && !cell.cargo->block.empty()) [[unlikely]]
      charge_for(cell);
    return stream->on_cell(std::move(cell));
  }
  if (head.kind == Kind::report) {
    Stream* const stream = stream_of(head.member);
    return stream != nullptr && stream->on_report(engine, head);
  }
  if (head.kind == Kind::arrived || head.kind == Kind::passed)
    return barrier_.on_word(engine, head);
  if (const Entry* const slow = view_.find(head.member);
      head.kind == Kind::slow && engine == owner_ && slow != nullptr) {
    for (Member& member : members_) tell(member, {.kind = Event::Kind::slow, .peer = slow->peer()});
    return true;
  }
  return head.kind == Kind::go;
}

void Membership::charge_for(const Cell& cell) noexcept {
  // Whoever has been behind for longest is the likeliest cause of the wait.
  Member* payer = nullptr;
  for (Member& member : members_) {
    if (member.account && member.state == Member::State::active &&
        (payer == nullptr || member.behind_since < payer->behind_since)) {
      payer = &member;
    }
  }
  if (payer == nullptr) return;
  Depot::charge(*cell.cargo, payer->account);
  // A user's members that keep up are spared for longer, in case others of its own are the cause.
  const std::size_t share = Depot::kMaxBlockBytes / (payer->behind_since != kNever ? 8 : 4);
  if (*payer->account > share) quit(*payer);
}

bool Membership::is_sound(const Cell& cell) const noexcept {
  switch (cell.head.kind) {
    case Kind::packed: return cell.size <= context_.largest_cell && cell.messages != 0;
    case Kind::first:
      return cell.head.value <= view_.rules.max_message && cell.size <= cell.head.value;
    case Kind::last_word: return cell.head.sequenced != 0;
    default: return true;
  }
}

const Entry* Membership::sender_of(const Head& head) const noexcept {
  if (const Entry* const entry = view_.find(head.member)) [[likely]]
    return entry;
  const auto departed = departed_.find(head.member);
  return departed != departed_.end() ? &departed->second : nullptr;
}

bool Membership::deliver(const Cell& cell, Stream& stream) noexcept {
  const Head& head = cell.head;
  if (head.kind == Kind::last_word) [[unlikely]] {
    for (Member& member : members_) member.forget(head.member);
    departed_.erase(head.member);
    return true;
  }
  // Its sender had gone before this engine came.
  const Entry* const sender = sender_of(head);
  if (sender == nullptr) return true;
  const auto is_behind = [&](Member& member) {
    // Or `tick` would only ever see a queue that has been filled again.
    member.note_progress();
    if (head.kind == Kind::more || member.has_room()) [[likely]]
      return false;
    if (member.behind_since == kNever) {
      member.behind_since = context_.now();
      context_.scheduler.expire_by(context_.ticker, context_.now());
    }
    return true;
  };
  for (Member& member : members_) {
    if (view_.rules.slow == Slow::skip || !member.listens_to(head.member) || !is_behind(member))
      continue;
    if (!stream.waiting.is_linked()) member.application.mailbox().starved.push_back(stream);
    return false;
  }
  for (Member& member : members_) {
    if (!member.listens_to(head.member)) continue;
    if (view_.rules.slow == Slow::skip && is_behind(member)) {
      member.skip(sender->peer(), cell);
    } else if (!member.receive(sender->peer(), cell)) [[unlikely]] {
      quit(member);
    }
  }
  return true;
}

void Membership::on_confirmed(MemberId sender, Seq seq) noexcept {
  const auto found = streams_.find(sender);
  if (found != streams_.end() && sender != kSequenced) found->second.on_confirmed(seq);
}

void Membership::tell(Member& member, const Event& event) noexcept {
  if (member.state == State::active && !member.tell(event)) quit(member);
}

void Membership::quit(Member& member) noexcept {
  member.state = State::leaving;
  report_gone(member.id, Cause::too_slow);
}

void Membership::leave(Member& member) noexcept {
  member.state = State::leaving;
  context_.scheduler.wake_all(member.application.mailbox().starved);
  report_gone(member.id, Cause::left);
}

void Membership::expel(Member& member, Cause cause) noexcept {
  report_gone(member.id, cause == Cause::owner_lost ? Cause::cut_off : Cause::left);
  close_stream(member.id, cause);
  member.end(cause);
}

void Membership::end(Cause cause) noexcept {
  while (!streams_.empty()) close_stream(streams_.begin()->first, cause);
  for_each_member(members_, [&](Member& member) { member.end(cause); });
}

void Membership::on_lost(const Peer& engine) noexcept {
  if (concerns(engine, owner_)) {
    while (!members_.empty()) expel(members_.front(), Cause::owner_lost);
  } else if (std::ranges::any_of(view_.engines,
                                 [&](const Peer& own) { return concerns(engine, own); })) {
    ask_for_repair(engine.address().host);
  }
}

void Membership::ask_for_repair(Ipv4 suspect) noexcept {
  tell_owner(Kind::repair, MemberId::none, std::to_underlying(suspect));
}

Instant Membership::tick() noexcept {
  const Instant now = context_.now();
  if (now >= hello_at_) {
    // An engine that was removed while it stood still would otherwise never learn of it.
    tell_owner(Kind::hello);
    context_.courier.watch(owner_);
    hello_at_ = now + context_.heartbeat();
  }
  Instant due = hello_at_;
  for (Member& member : members_) {
    member.note_progress();
    if (member.behind_since == kNever) continue;
    const Instant overdue = deadline_after(member.behind_since, view_.rules.slow_after);
    if (now >= overdue && running_ && !std::exchange(member.named_slow, true)) {
      tell_owner(Kind::stalled, member.id);
    }
    due = std::min({due, now + kLookAtSlow, now < overdue ? overdue : kNever});
  }
  return due;
}

void Membership::tell_owner(Kind kind, MemberId member, std::uint64_t value) noexcept {
  context_.courier.send(owner_, {view_.head(kind, member, value)});
}

void Membership::report_gone(MemberId member, Cause cause) noexcept {
  tell_owner(Kind::leave, member, std::to_underlying(cause));
}

void Membership::close_stream(MemberId id, Cause cause) noexcept {
  const auto found = streams_.find(id);
  if (found == streams_.end()) return;
  found->second.abandon(cause);
  streams_.erase(found);
}

Stream* Membership::stream_of(MemberId id) noexcept {
  auto found = streams_.find(id);
  if (found != streams_.end() && found->second.is_placed()) [[likely]]
    return &found->second;
  const std::optional<Position> position = position_in(id);
  if (!position) return nullptr;
  if (found == streams_.end()) {
    const auto sender = std::ranges::find(members_, id, &Member::id);
    // The stream of one of our members that has been expelled.
    if (!position->parent && id != kSequenced && sender == members_.end()) return nullptr;
    Stream::Use use = Stream::Use::deliver;
    if (is_sequenced() && id != kSequenced)
      use = view_.self == 0 ? Stream::Use::sequence : Stream::Use::none;
    found = streams_
                .try_emplace(id, context_, *this, id, use,
                             sender != members_.end() ? &*sender : nullptr)
                .first;
  }
  found->second.restart(*position);
  return &found->second;
}

std::optional<Position> Membership::position_in(MemberId id) const noexcept {
  const Entry* const sender = view_.find(id);
  if (id == kSequenced ? !is_sequenced() : sender == nullptr) return std::nullopt;
  const std::size_t root = sender != nullptr ? view_.place_of(sender->engine()).value_or(0) : 0;
  const Tree tree = view_.tree_from(root);
  Position position{.children = std::pmr::vector<Peer>{context_.depot.memory()},
                    .depth = tree.depth()};
  if (is_sequenced() && sender != nullptr) {
    // One hop, to the owner.
    if (view_.self != root && view_.self != 0) return std::nullopt;
    if (view_.self != root) position.parent = view_.engines[root];
    if (view_.self != 0) position.children.push_back(view_.engines[0]);
    return position;
  }
  if (const auto parent = tree.parent_of(view_.self)) position.parent = view_.engines[*parent];
  tree.for_each_child(
      view_.self, [&](std::size_t child) { position.children.push_back(view_.engines[child]); });
  return position;
}

}  // namespace pollux::multicast
