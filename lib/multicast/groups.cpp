#include "multicast/groups.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>

namespace pollux::multicast {
namespace {

/// A join is asked for again and again, at gaps that double between these.
constexpr Duration kFirstAskGap = std::chrono::milliseconds{2};
constexpr Duration kLongestAskGap = std::chrono::milliseconds{100};

bool is_for_owner(Kind kind) noexcept { return kind >= Kind::leave && kind <= Kind::repair; }

bool is_departure(Cause cause) noexcept {
  return cause >= Cause::left && cause <= Cause::owner_left;
}

bool are_sound(std::span<const Entry> entries, const Peer& owner) noexcept {
  const auto is_sound = [](const Entry& entry) {
    return entry.id != MemberId::none && entry.engine_incarnation != Incarnation::any &&
           (entry.cause == Cause::none || is_departure(entry.cause));
  };
  const auto first = std::ranges::find(entries, Cause::none, &Entry::cause);
  return std::ranges::all_of(entries, is_sound) &&
         std::ranges::adjacent_find(entries, std::greater_equal{}, &Entry::id) == entries.end() &&
         (first == entries.end() || first->engine() == owner);
}

}  // namespace

Groups::Groups(const Config& config, transport::Transport& transport,
               transport::PortReserve& reserve, Tally& tally)
    : secrets_{transport.secrets()},
      depot_{reserve, config.devices_read},
      courier_{transport, reserve, depot_, tally, *this},
      context_{.scheduler = transport.scheduler(),
               .ticker = *this,
               .parcels = transport.parcels(),
               .tally = tally,
               .depot = depot_,
               .courier = courier_,
               .unneeded = std::pmr::set<Peer>{depot_.memory()},
               .self = engine_at(config.address, courier_.incarnation),
               .cell_payload = cell_payload_for(config.frame_payload),
               .largest_cell = config.largest_cell,
               .peer_timeout = config.peer_timeout},
      owners_{depot_.memory()},
      memberships_{depot_.memory()} {}

bool Groups::owns(std::string_view name) const noexcept {
  return std::ranges::any_of(owners_,
                             [&](const auto& owner) { return owner.second.is_named(name); });
}

void Groups::create(Member& creator, const GroupSettings& settings) noexcept {
  const GroupId group{secrets_.draw() | 1U};
  joining_.push_back(creator);
  owners_.try_emplace(group, context_, group, creator.name, settings, creator.peer());
}

void Groups::join(Member& member) noexcept {
  joining_.push_back(member);
  ask_to_join(member);
  ask_gap_ = kFirstAskGap;
  ask_at_ = context_.now() + ask_gap_;
  context_.scheduler.expire_by(*this, context_.now());
}

void Groups::ask_to_join(const Member& member) noexcept {
  const Peer peer = member.peer();
  const std::size_t size = sizeof(Entry) + member.name.size();
  const Cell cell{{.kind = Kind::join}, depot_.make_block(size), 0, size};
  copy_bytes(store(cell.cargo->base,
                   Entry{.incarnation = peer.incarnation(), .port = peer.address().port}),
             as_bytes(member.name));
  courier_.send(engine_at(member.owner, Incarnation::any), cell);
}

void Groups::leave(Member& member) noexcept {
  if (Membership* const membership = membership_of(member)) {
    membership->leave(member);
  } else {
    member.end(Cause::left);
  }
}

void Groups::expel(Member& member) noexcept {
  // A creator's name is free as soon as it has gone, not only when its word has come round.
  if (const auto owner = owners_.find(member.group);
      owner != owners_.end() && member.id == kCreator) {
    static_cast<void>(
        owner->second.on_word(context_.self, {.kind = Kind::leave, .member = kCreator}));
  }
  if (Membership* const membership = membership_of(member))
    membership->expel(member, Cause::closed);
  member.end(Cause::closed);
  tidy();
}

Membership* Groups::membership_of(const Member& member) noexcept {
  const auto found = memberships_.find(member.group);
  return found != memberships_.end() && member.state != Member::State::ended ? &found->second
                                                                             : nullptr;
}

std::vector<Peer> Groups::members_beside(const Member& member) {
  std::vector<Peer> peers;
  if (const Membership* const membership = membership_of(member)) {
    std::ranges::transform(membership->view().members, std::back_inserter(peers), &Entry::peer);
  }
  return peers;
}

void Groups::on_cell(const Peer& engine, Cell&& cell) noexcept {
  if (!on_word(engine, std::move(cell))) context_.tally.add(Counter::drop_group);
}

bool Groups::on_word(const Peer& engine, Cell&& cell) noexcept {
  const Kind kind = cell.head.kind;
  const GroupId group = cell.head.group;
  if (kind == Kind::join) return on_join(engine, cell.bytes());
  if (kind == Kind::refusal) return on_refusal(engine, cell.bytes());
  if (kind == Kind::view) return on_view(engine, cell);
  if (kind == Kind::stranger) {
    on_stranger(engine, cell.head);
    return true;
  }
  if (is_for_owner(kind)) {
    const auto owner = owners_.find(group);
    if (owner != owners_.end() && owner->second.on_word(engine, cell.head)) return true;
    // The others may follow the view that removed their sender.
    if (kind != Kind::hello && kind != Kind::leave) return true;
  } else if (const auto membership = memberships_.find(group); membership != memberships_.end()) {
    return kind == Kind::roll_call || membership->second.on_cell(engine, std::move(cell));
  } else if (!cell.head.is_cell() && kind != Kind::roll_call) {
    return false;
  }
  courier_.send(engine, {{.kind = Kind::stranger,
                          .view = cell.head.view,
                          .group = group,
                          .value = is_for_owner(kind) ? 1U : 0U}});
  return false;
}

bool Groups::on_join(const Peer& engine, Bytes body) noexcept {
  if (body.size() <= sizeof(Entry)) return false;
  auto entry = load<Entry>(body.data());
  entry.host = engine.address().host;
  entry.engine_incarnation = engine.incarnation();
  const std::string_view name = as_text(body.subspan(sizeof entry));
  const auto owner =
      std::ranges::find_if(owners_, [&](const auto& own) { return own.second.is_named(name); });
  entry.cause = owner != owners_.end() ? owner->second.on_join(entry) : Cause::no_group;
  if (entry.cause != Cause::none) {
    courier_.send(engine, {{.kind = Kind::refusal},
                           depot_.copy(std::as_bytes(std::span{&entry, 1})),
                           0,
                           sizeof entry});
  }
  return true;
}

bool Groups::on_refusal(const Peer& engine, Bytes body) noexcept {
  if (body.size() != sizeof(Entry)) return false;
  const auto entry = load<Entry>(body.data());
  const auto member = std::ranges::find(joining_, entry.peer(), &Member::peer);
  if (member == joining_.end() || member->owner != engine.address().host) return true;
  if (entry.cause == Cause::group_full) {
    member->end(Cause::group_full);
  } else {
    member->obstacle = Cause::no_group;
  }
  return true;
}

bool Groups::on_view(const Peer& engine, const Cell& cell) noexcept {
  const Bytes body = cell.bytes();
  if (body.size() <= sizeof(Rules) || (body.size() - sizeof(Rules)) % sizeof(Entry) != 0)
    return false;
  const auto rules = load<Rules>(body.data());
  std::pmr::vector<Entry> entries((body.size() - sizeof rules) / sizeof(Entry), depot_.memory());
  std::memcpy(entries.data(), body.data() + sizeof rules, body.size() - sizeof rules);
  if (!rules.is_sound() || !are_sound(entries, engine)) return false;

  Membership& membership =
      memberships_.try_emplace(cell.head.group, context_, cell.head.group, engine, rules)
          .first->second;
  const bool in_turn = membership.owner() == engine && cell.head.view > membership.view().id;
  if (in_turn) membership.install(cell.head.view, entries, joining_);
  if (in_turn && !membership.is_over()) courier_.watch(engine);
  context_.scheduler.expire_by(*this, context_.now());
  tidy();
  return in_turn;
}

void Groups::on_stranger(const Peer& engine, const Head& head) noexcept {
  const auto owner = owners_.find(head.group);
  if (head.value == 0 && owner != owners_.end() && owner->second.on_word(engine, head)) return;
  const auto found = memberships_.find(head.group);
  if (found == memberships_.end()) return;
  Membership& membership = found->second;
  if (head.value != 0 && engine == membership.owner()) {
    membership.end(Cause::cut_off);
    tidy();
  } else if (membership.view().place_of(engine)) {
    membership.ask_for_repair();
  }
}

void Groups::on_lost(const Peer& engine) noexcept {
  for (auto& [group, owner] : owners_) owner.on_lost(engine);
  for (auto& [group, membership] : memberships_) membership.on_lost(engine);
  tidy();
}

void Groups::expire() noexcept {
  Instant due = tick_joins();
  for (auto& [group, owner] : owners_) due = std::min(due, owner.tick());
  for (auto& [group, membership] : memberships_) due = std::min(due, membership.tick());
  tidy();
  if (due != kNever) context_.scheduler.expire_by(*this, due);
}

Instant Groups::tick_joins() noexcept {
  const Instant now = context_.now();
  const bool asks = now >= ask_at_;
  if (asks) {
    ask_gap_ = std::clamp(2 * ask_gap_, kFirstAskGap, kLongestAskGap);
    ask_at_ = now + ask_gap_;
  }
  Instant due = kNever;
  for (auto at = joining_.begin(); at != joining_.end();) {
    Member& member = *at++;
    if (now >= member.join_deadline) {
      member.end(member.obstacle);
      continue;
    }
    if (asks) ask_to_join(member);
    due = std::min({due, ask_at_, member.join_deadline});
  }
  return due;
}

void Groups::tidy() noexcept {
  std::erase_if(owners_, [](const auto& owner) { return owner.second.is_over(); });
  std::erase_if(memberships_, [&](const auto& membership) {
    if (membership.second.is_over()) context_.unneeded.insert(membership.second.owner());
    return membership.second.is_over();
  });
  for (const Peer& engine : context_.unneeded) {
    // A watch is for an address, whichever engine is there.
    const bool needed = std::ranges::any_of(owners_,
                                            [&](const auto& owner) {
                                              return owner.second.needs(engine.address().host);
                                            }) ||
                        std::ranges::any_of(memberships_, [&](const auto& membership) {
                          return membership.second.owner().address() == engine.address();
                        });
    if (!needed) courier_.unwatch(engine);
  }
  context_.unneeded.clear();
}

}  // namespace pollux::multicast
