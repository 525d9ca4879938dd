#include "multicast/barrier.hpp"

#include <algorithm>

namespace pollux::multicast {

void Barrier::start() noexcept {
  const Tree tree = view_.tree_from(0);
  const std::optional<std::size_t> parent = tree.parent_of(view_.self);
  parent_ = parent ? std::optional{view_.engines[*parent]} : std::nullopt;
  children_.clear();
  tree.for_each_child(view_.self,
                      [&](std::size_t child) { children_.push_back({view_.engines[child]}); });
  if (!parent_) pass(passed_);
}

bool Barrier::on_word(const Peer& engine, const Head& head) noexcept {
  if (head.kind == Kind::passed) {
    if (parent_ == engine) pass(head.value);
    return parent_ == engine;
  }
  const auto child = std::ranges::find(children_, engine, &Child::engine);
  if (child == children_.end() || !in_step_ || head.value != passed_) return false;
  child->arrived = true;
  context_.scheduler.wake(*this);
  return true;
}

void Barrier::pass(std::uint64_t count) noexcept {
  for (Member& member : members_) {
    // One that has joined since may already be waiting for the next.
    if (count == passed_ || !std::exchange(member.counted, false)) continue;
    member.in_barrier = false;
    member.application.on_barrier();
  }
  passed_ = count;
  in_step_ = true;
  reported_ = false;
  for (Child& child : children_) {
    child.arrived = false;
    context_.courier.send(child.engine, {view_.head(Kind::passed, MemberId::none, passed_)});
  }
  context_.scheduler.wake(*this);
}

bool Barrier::transmit() noexcept {
  const auto has_arrived = [](const Member& member) {
    return member.in_barrier && member.waiting.empty() && !member.sending;
  };
  // An engine whose members are all on their way out waits for the view without them.
  if (!in_step_ || reported_ || members_.empty() || !std::ranges::all_of(members_, has_arrived) ||
      !std::ranges::all_of(children_, &Child::arrived)) {
    return false;
  }
  for (Member& member : members_) member.counted = true;
  reported_ = true;
  if (parent_) {
    context_.courier.send(*parent_, {view_.head(Kind::arrived, MemberId::none, passed_)});
  } else {
    pass(passed_ + 1);
  }
  return false;
}

}  // namespace pollux::multicast
