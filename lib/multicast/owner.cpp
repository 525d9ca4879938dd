#include "multicast/owner.hpp"

#include <algorithm>
#include <utility>

namespace pollux::multicast {
namespace {

/// A view runs for this many times as long as it took to install, or a stream of joins and leaves
/// could stop all messages.
constexpr int kRunsPerChange = 2;
/// An engine that a second view cannot reach either, within this many timeouts, is removed.
constexpr int kSuspectFor = 3;

}  // namespace

Owner::Owner(Context& context, GroupId group, std::string_view name, const GroupSettings& settings,
             const Peer& creator) noexcept
    : context_{context},
      group_{group},
      name_{name, context.depot.memory()},
      rules_{settings.slow_after,
             settings.max_message,
             static_cast<std::uint32_t>(settings.window),
             static_cast<std::uint16_t>(settings.fanout),
             settings.order,
             settings.slow},
      max_members_{settings.max_members},
      entries_{context.depot.memory()},
      engines_{context.depot.memory()},
      slow_{context.depot.memory()} {
  static_cast<void>(on_join({.host = creator.address().host,
                             .incarnation = creator.incarnation(),
                             .engine_incarnation = context.self.incarnation(),
                             .port = creator.address().port}));
}

Cause Owner::on_join(Entry entry) noexcept {
  if (std::ranges::contains(entries_, entry.peer(), &Entry::peer)) return Cause::none;
  // A host has one engine at a time.
  if (const Peer* const earlier = engine_on(entry.host);
      earlier != nullptr && *earlier != entry.engine()) {
    if (*earlier == context_.self) return Cause::no_group;
    remove(*earlier);
  }
  if (members_ >= max_members_) return Cause::group_full;
  // Until the next view has made room. The join is made again.
  if (entries_.size() >= 2 * kMaxMembers) return Cause::none;
  entry.id = MemberId{++last_id_};
  entry.cause = Cause::none;
  entries_.push_back(entry);
  ++members_;
  if (engines_[entry.engine()].members++ == 0) context_.courier.watch(entry.engine());
  change();
  return Cause::none;
}

bool Owner::on_word(const Peer& engine, const Head& head) noexcept {
  const auto from = engines_.find(engine);
  if (from == engines_.end()) return false;
  Entry* const member = member_at(engine, head.member);
  if (head.kind == Kind::leave && member != nullptr) {
    // Its engine has no such member, so in this view sends and barriers would end without it.
    broken_ |= from->second.awaited && static_cast<Cause>(head.value) == Cause::cut_off;
    remove(*member, cause_of_leaving(head));
  } else if (head.kind == Kind::stranger && head.view == view_) {
    // Since an earlier view it may have joined again.
    remove(engine);
  } else if (head.kind == Kind::stalled && member != nullptr) {
    on_stalled(*member);
  } else if (head.kind == Kind::installed && head.view == view_) {
    on_installed(from->second);
  } else if (head.kind == Kind::repair && head.view == view_ && !changed_) {
    // Otherwise a later view is on its way, which repairs all.
    change();
    on_suspect(Ipv4{static_cast<std::uint32_t>(head.value)});
  }
  return true;
}

void Owner::on_lost(const Peer& engine) noexcept {
  const Peer* const own = engine_on(engine.address().host);
  if (own != nullptr && concerns(engine, *own)) remove(*own);
}

const Peer* Owner::engine_on(Ipv4 host) const noexcept {
  const auto found = engines_.lower_bound(engine_at(host, Incarnation::any));
  return found != engines_.end() && found->first.address().host == host ? &found->first : nullptr;
}

Entry* Owner::member_at(const Peer& engine, MemberId id) noexcept {
  const auto found = std::ranges::lower_bound(entries_, id, {}, &Entry::id);
  return found != entries_.end() && found->id == id && found->engine() == engine &&
                 found->cause == Cause::none
             ? &*found
             : nullptr;
}

Cause Owner::cause_of_leaving(const Head& leave) const noexcept {
  const auto cause = static_cast<Cause>(leave.value);
  // An engine cannot tell a member that it has lost from one that withdrew its join.
  const bool was_lost = cause == Cause::cut_off && leave.member <= last_announced_;
  return was_lost || cause == Cause::too_slow ? cause : Cause::left;
}

void Owner::on_stalled(Entry& entry) noexcept {
  // The creator's going would end the group.
  if (rules_.slow == Slow::evict && entry.id != kCreator) return remove(entry, Cause::too_slow);
  slow_.insert(entry.id);
  context_.scheduler.expire_by(context_.ticker, context_.now());
}

void Owner::on_suspect(Ipv4 host) noexcept {
  const Peer* const suspect = engine_on(host);
  if (suspect == nullptr || *suspect == context_.self) return;
  const Instant now = context_.now();
  if (std::exchange(engines_[*suspect].suspected_at, now) >
      now - kSuspectFor * context_.peer_timeout) {
    context_.courier.send(*suspect, {{.kind = Kind::stranger, .group = group_, .value = 1}});
    remove(*suspect);
  }
}

void Owner::remove(Entry& entry, Cause cause) noexcept {
  const auto remove_one = [&](Entry& member, Cause why) {
    member.cause = why;
    --members_;
    Engine& engine = engines_.find(member.engine())->second;
    // It may have dropped the group already, and so forward nothing.
    if (--engine.members == 0 && engine.in_view) broken_ = true;
  };
  if (entry.id == kCreator) {
    ending_ = true;
    for (Entry& other : entries_) {
      if (other.cause == Cause::none && &other != &entry) remove_one(other, Cause::owner_left);
    }
  }
  remove_one(entry, cause);
  change();
}

void Owner::remove(Peer engine) noexcept {
  for (Entry& entry : entries_) {
    if (entry.cause == Cause::none && entry.engine() == engine) remove(entry, Cause::cut_off);
  }
  Engine gone = engines_.extract(engine).mapped();
  context_.unneeded.insert(engine);
  on_installed(gone);
}

void Owner::change() noexcept {
  changed_ = true;
  context_.scheduler.expire_by(context_.ticker, context_.now());
}

Instant Owner::tick() noexcept {
  const Instant now = context_.now();
  if (now >= watch_at_) {
    for (const auto& [engine, state] : engines_) {
      // Another group's engine at the same address may have taken the watch.
      context_.courier.watch(engine);
      // One that has given us up still answers probes, and its farewell may have been lost.
      if (state.in_view || state.awaited) context_.courier.send(engine, {head(Kind::roll_call)});
    }
    watch_at_ = now + context_.heartbeat();
  }
  if (awaited_ != 0) return watch_at_;
  for (const MemberId member :
       std::exchange(slow_, std::pmr::set<MemberId>{context_.depot.memory()})) {
    for (const auto& [engine, state] : engines_) {
      if (state.in_view) context_.courier.send(engine, {head(Kind::slow, member)});
    }
  }
  if (!changed_) return watch_at_;
  if (!broken_ && now < calm_until_) return std::min(calm_until_, watch_at_);
  publish();
  return watch_at_;
}

void Owner::publish() noexcept {
  view_ = ViewId{std::to_underlying(view_) + 1};
  changed_ = broken_ = false;
  published_at_ = context_.now();
  last_published_ = MemberId{last_id_};
  const Bytes entries = std::as_bytes(std::span{entries_});
  published_ = context_.depot.make_block(sizeof rules_ + entries.size());
  copy_bytes(store(published_->base, rules_), entries);
  std::erase_if(entries_, [](const Entry& entry) { return entry.cause != Cause::none; });

  for (auto at = engines_.begin(); at != engines_.end();) {
    const Peer engine = at->first;
    Engine& state = at++->second;
    state.in_view = state.members != 0;
    // The creator may exit as soon as it hears of the end, so it hears last.
    if (ending_ && engine == context_.self) continue;
    send_view(engine);
    state.awaited = state.in_view || ending_;
    if (state.awaited) {
      ++awaited_;
    } else {
      engines_.erase(engine);
      context_.unneeded.insert(engine);
    }
  }
  if (awaited_ == 0) finish_view();
}

void Owner::send_view(const Peer& engine) noexcept {
  context_.courier.send(engine, {head(Kind::view), published_, 0, published_->block.size()});
}

void Owner::on_installed(Engine& engine) noexcept {
  if (std::exchange(engine.awaited, false) && --awaited_ == 0) finish_view();
}

void Owner::finish_view() noexcept {
  const Instant now = context_.now();
  context_.scheduler.expire_by(context_.ticker, now);
  if (ending_ && !changed_) {
    send_view(context_.self);
    while (!engines_.empty()) context_.unneeded.insert(engines_.extract(engines_.begin()).key());
    return;
  }
  if (broken_) return;
  last_announced_ = last_published_;
  calm_until_ = now + std::min(kRunsPerChange * (now - published_at_), context_.heartbeat() / 10);
  for (const auto& [engine, state] : engines_) {
    if (state.in_view) context_.courier.send(engine, {head(Kind::go)});
  }
}

}  // namespace pollux::multicast
