#include "messenger.hpp"

#include <rdma/fi_errno.h>

#include <chrono>
#include <string>
#include <utility>

#include "complain.hpp"

namespace pollux::fabric {
namespace {

using Life = Partner::Life;

Pattern pattern_of(const Wanted& wanted) noexcept {
  return Pattern::of({wanted.ignored, !wanted.source}, wanted.source.value_or(Address{}),
                     wanted.tag);
}

void tell_of(const Partner& lost) {
  complain("operations with " + to_string(lost.address) +
           " have failed: " + std::string{describe(lost.cause)});
}

}  // namespace

Messenger::Messenger(pollux::Endpoint endpoint, const Options& options)
    : station_{std::move(endpoint), options.works_in_place},
      needs_everyone_{options.needs_everyone} {}

int Messenger::send(Address to, const Send& send) {
  Partner& partner = station_.partners.at(to);
  if (partner.is_gone() || daemon_) [[unlikely]]
    return -FI_EHOSTUNREACH;
  if (sends_.start(partner, send)) return 0;
  // Some applications only try again.
  progress();
  return -FI_EAGAIN;
}

const Partner* Messenger::lost_for(const Wanted& wanted) {
  if (daemon_) return &*daemon_;
  if (!wanted.source) return needs_everyone_ && !dead_.empty() ? dead_.front() : nullptr;
  Partner& partner = station_.partners.at(*wanted.source);
  station_.partners.introduce(partner);
  return partner.is_gone() ? &partner : nullptr;
}

void Messenger::receive(const Wanted& wanted, const Receive& receive) {
  const Pattern pattern = pattern_of(wanted);
  if (receives_.match(wanted.tagged, pattern, receive)) return;
  if (const Partner* const lost = lost_for(wanted)) [[unlikely]]
    return receive.report.fail(FI_EHOSTUNREACH, lost->cause);
  receives_.post(wanted.tagged, pattern, receive);
}

void Messenger::peek(const Wanted& wanted, const Report& report, Receives::Fate fate) {
  progress();
  if (receives_.peek(pattern_of(wanted), report, fate)) return;
  const Partner* const lost = lost_for(wanted);
  lost != nullptr ? report.fail(FI_EHOSTUNREACH, lost->cause) : report.fail(FI_ENOMSG);
}

[[gnu::noinline]] void Messenger::progress() {
  station_.endpoint.poll([this](const Message& message) { on_message(message); },
                         [this](const Event& event) { on_event(event); });
  if (station_.partners.is_backed_up()) [[unlikely]]
    station_.partners.send_backlogs();
  if (transfers_.has_unstarted()) [[unlikely]]
    transfers_.start_gets();
  if (sends_.has_chunks()) [[unlikely]]
    sends_.send_chunks();
}

void Messenger::on_message(const Message& message) {
  const auto head = read_part<Head>(message, 0);
  if (message.size() < sizeof head || head.version != kProtocolVersion ||
      (head.kind == Kind::offer && message.size() != sizeof head + sizeof(Offer))) [[unlikely]]
    return;
  Partner& from = station_.partners.at(message.peer().address());
  if (const Incarnation known = std::exchange(from.incarnation, message.peer().incarnation());
      known != from.incarnation) [[unlikely]] {
    if (known != Incarnation::any) lose(from, Life::dead, Cause::peer_restarted);
    // One that was given up before it had started deserves a new chance too.
    if (from.is_gone()) revive(from);
  }
  if (from.is_gone()) [[unlikely]] {
    if (head.kind != Kind::dismissal && head.kind != Kind::farewell)
      station_.partners.send(from, {.kind = Kind::dismissal});
    return;
  }
  station_.partners.meet(from);
  from.unmatched -= std::min<std::size_t>(from.unmatched, head.credit);
  switch (head.kind) {
    case Kind::eager:
    case Kind::offer: return receives_.on_message(from, head, message);
    case Kind::request: return sends_.on_request(from, read_part<Request>(message, sizeof head));
    case Kind::chunk: return transfers_.on_chunk(from, OperationId{head.tag}, message);
    case Kind::done: return sends_.on_done(from, OperationId{head.tag});
    case Kind::farewell: return lose(from, Life::left, Cause::peer_closed);
    case Kind::dismissal: return lose(from, Life::dead, Cause::flow_dropped);
    case Kind::hello: return;
  }
}

void Messenger::on_event(const Event& event) {
  if (event.kind == Event::Kind::completed || event.kind == Event::Kind::failed) {
    // A failure can overtake the peer's last messages, so its loss waits for `peer_dead`, which
    // cannot.
    farewells_.erase(OperationId{event.tag});
    sends_.on_ending(event);
    transfers_.on_ending(event);
  } else if (event.kind == Event::Kind::peer_dead) {
    Partner& partner = station_.partners.at(event.peer.address());
    const Incarnation dead = event.peer.incarnation();
    if (dead == Incarnation::any || partner.incarnation == Incarnation::any ||
        dead == partner.incarnation) {
      lose(partner, Life::dead, event.cause);
    } else if (partner.life == Life::alive) {
      // Its successor has been heard from already, and the watch has been spent on the old one.
      static_cast<void>(station_.endpoint.watch(Peer{partner.address}));
    }
  } else if (event.kind == Event::Kind::detached) {
    daemon_ = {.address = station_.endpoint.address(), .life = Life::dead, .cause = event.cause};
    for (auto& [address, partner] : station_.partners.all()) lose(partner, Life::dead, event.cause);
    if (receives_.fail_all(*daemon_, true) != 0) tell_of(*daemon_);
  }
}

void Messenger::lose(Partner& partner, Life how, Cause cause) {
  if (partner.life != Life::alive) return;
  partner.life = how;
  partner.cause = cause;
  // What is in the backlog will get no event.
  const bool all_submitted = partner.backlog.empty();
  partner.backlog.clear();
  if (how == Life::dead) dead_.push_back(&partner);
  const std::size_t failed =
      sends_.fail_all(partner, how == Life::left && all_submitted) + transfers_.fail_all(partner) +
      receives_.fail_all(partner, how == Life::dead && needs_everyone_ && !partner.is_forgotten);
  // MPI says only "internal error".
  if (failed != 0 && how == Life::dead) tell_of(partner);
  // The watch would go on to report a death, perhaps when a successor is in use.
  if (how == Life::left) static_cast<void>(station_.endpoint.unwatch(Peer{partner.address}));
  if (partner.is_forgotten) forget(partner.address);
}

void Messenger::revive(Partner& partner) noexcept {
  std::erase(dead_, &partner);
  partner.life = Life::unmet;
  partner.cause = Cause::none;
  partner.unmatched = partner.matched = 0;
}

void Messenger::forget(Address address) {
  Partner& partner = station_.partners.at(address);
  partner.is_forgotten = partner.life == Life::alive;
  if (partner.is_gone()) {
    revive(partner);
    partner.incarnation = Incarnation::any;
  }
}

void Messenger::close() {
  using Clock = std::chrono::steady_clock;
  const auto progress_while = [&](auto unfinished) {
    const Clock::time_point deadline = Clock::now() + kCloseTimeout;
    for (progress(); unfinished() && !daemon_ && Clock::now() < deadline; progress()) {
      static_cast<void>(station_.endpoint.wait(std::chrono::milliseconds{1}));
    }
  };
  progress_while([this] { return sends_.holds_injected(); });
  for (auto& [address, partner] : station_.partners.all()) {
    if (partner.life != Life::alive || address == station_.endpoint.address()) continue;
    const OperationId id = station_.next_id();
    farewells_.emplace(id, &partner);
    station_.partners.send(partner, {.kind = Kind::farewell}, {}, id);
  }
  // The news that an endpoint has closed would overtake what it still has to send.
  progress_while([this] {
    std::erase_if(farewells_,
                  [](const auto& farewell) { return farewell.second->life != Life::alive; });
    return !farewells_.empty();
  });
}

}  // namespace pollux::fabric
