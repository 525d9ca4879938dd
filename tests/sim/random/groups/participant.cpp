#include "tests/sim/random/groups/participant.hpp"

#include <algorithm>
#include <vector>

#include "base/bytes.hpp"

namespace pollux::sim::randomized::groups {

Participant::Participant(Host& home, const Charter& charter, Role part,
                         const MemberOptions& options, Roll& roll, Dice& dice)
    : host{home},
      role{part},
      roll_{roll},
      dice_{dice},
      group_{role == Role::creator
                 ? home.node().create_group(charter.name, charter.settings, options)
                 : home.node().start_join(charter.name, to_string(charter.owner), options)},
      tenure_{roll.open(charter, group_.self(), options)},
      application_{std::in_place, home, [this] { step(); }} {
  if (role == Role::creator) tenure_.creator = &tenure_;
}

bool Participant::is_idle() const {
  const auto is_open = [](const Cast& cast) { return cast.notify && !cast.ending; };
  return (tenure_.ending || (tenure_.creator != nullptr && !was_refused_ && backlog_.empty())) &&
         std::ranges::none_of(tenure_.casts, is_open);
}

bool Participant::is_in_barrier() const {
  return !tenure_.ending && !tenure_.passages.empty() && tenure_.passages.back().drained == kNoTick;
}

void Participant::post(std::size_t size, bool notify) {
  backlog_.push_back({size, notify});
  host.wake();
}

void Participant::send_and_wait(std::size_t size, Duration timeout) {
  const Posted posted{size, true};
  SendOptions options = options_for(posted);
  options.timeout = timeout;
  record(posted, group_.send(tenure_.bytes(tenure_.casts.size(), size), options));
  host.wake();
}

void Participant::enter_barrier() {
  if (is_in_barrier() || tenure_.ending) return;
  history_.trace(tenure_, " enters a barrier");
  tenure_.passages.push_back({.entered = history_.tick(), .sent = tenure_.casts.size()});
  try_barrier();
  host.wake();
}

void Participant::rest(Duration time) {
  history_.trace(tenure_, " rests for ", time.count(), " ns");
  tenure_.rested += time;
  reads_from_ = history_.now() + time;
  application_->wake_at(reads_from_);
}

void Participant::leave(Duration timeout) {
  if (!application_) return;
  application_.reset();
  history_.trace(tenure_, host.alive() ? " leaves" : " is killed");
  tenure_.quit_at = history_.now();
  tenure_.quit = history_.tick();
  const Status status = group_.leave(timeout);
  history_.trace(tenure_, " has gone: ", to_string(status));
}

void Participant::step() {
  if (history_.now() >= reads_from_) read();
  while (!backlog_.empty() && !awaits_writable_) send_next();
  group_.flush();
  if (is_in_barrier()) try_barrier();
}

void Participant::read() {
  const auto take_message = [this](const GroupMessage& message) { roll_.add(tenure_, message); };
  const auto take_event = [this](const Event& event) {
    roll_.add(tenure_, event);
    if (event.kind == Event::Kind::writable) awaits_writable_ = false;
  };
  bool was_empty = true;
  while (group_.poll(take_message, take_event) != 0) was_empty = false;
  // Only a step's first poll is sure to follow the engine's turn, and so to see all of the queue.
  if (was_empty && is_in_barrier() && tenure_.passages.back().passed != kNoTick)
    tenure_.passages.back().drained = history_.tick();
}

void Participant::try_barrier() {
  Passage& passage = tenure_.passages.back();
  if (passage.passed == kNoTick) {
    const Status status = group_.barrier({});
    was_refused_ |= status == Status::closed;
    if (status != Status::ok) return;
    history_.trace(tenure_, " passes the barrier");
    passage.passed = history_.tick();
  }
  application_->wake_at(std::max(reads_from_, history_.now() + Duration{1}));
}

SendOptions Participant::options_for(const Posted& posted) const {
  if (!posted.notify) return {};
  return {.tag = tenure_.casts.size() + 1, .notify = true};
}

void Participant::send_next() {
  if (dice_.chance(0.2)) send_burst();
  if (backlog_.empty()) return;
  const Posted posted = backlog_.front();
  const Bytes bytes = tenure_.bytes(tenure_.casts.size(), posted.size);
  Status status = Status::ok;
  if (dice_.chance(0.2)) {
    Buffer buffer = group_.allocate(bytes.size());
    copy_bytes(buffer.data(), bytes);
    status = group_.try_send(std::move(buffer), options_for(posted));
  } else {
    status = group_.try_send(bytes, options_for(posted));
  }
  record(posted, status);
  awaits_writable_ = status == Status::would_block;
  if (!awaits_writable_) backlog_.pop_front();
}

void Participant::send_burst() {
  std::vector<Bytes> messages;
  for (const Posted& posted : backlog_) {
    if (posted.notify) break;
    messages.push_back(tenure_.bytes(tenure_.casts.size() + messages.size(), posted.size));
  }
  for (std::size_t taken = group_.send_burst(messages); taken > 0; --taken) {
    record(backlog_.front(), Status::ok);
    backlog_.pop_front();
  }
}

void Participant::record(const Posted& posted, Status status) {
  history_.trace(tenure_, " sends ", tenure_.casts.size(), " of ", posted.size,
                 posted.notify ? " B, notify: " : " B: ", to_string(status));
  if (status == Status::ok) {
    tenure_.casts.push_back({.size = posted.size, .notify = posted.notify});
  } else if (status == Status::closed || status == Status::peer_failed) {
    was_refused_ = true;
  } else if (status != Status::would_block && status != Status::must_poll &&
             status != Status::timed_out) {
    history_.fault("a send is refused for a reason: ", tenure_, " got ", to_string(status));
  }
}

}  // namespace pollux::sim::randomized::groups
