#include "client/endpoint_state.hpp"

#include <algorithm>

#include <pollux/error.hpp>

namespace pollux::client {
namespace {

Attachment attach(std::shared_ptr<channel::Host> host, channel::Driver& driver,
                  const EndpointState::Opening& open) {
  Attachment attachment{std::move(host), &driver, nullptr};
  driver.control([&](channel::Control& engine) { attachment.channel = open(engine); });
  return attachment;
}

/// A failed send ends only once the link has let go of its memory, which may be after the timeout.
void wait_for_link(const Attachment& attachment) noexcept {
  static_cast<void>(Waiter{attachment, std::chrono::milliseconds{1}}.step());
}

}  // namespace

EndpointState::EndpointState(std::shared_ptr<channel::Host> host, channel::Driver& driver,
                             const Opening& open)
    : attachment_{attach(std::move(host), driver, open)},
      own_{std::make_shared<Submitter>(attachment_, attachment_.channel->outbox(0), true)},
      reader_{attachment_, *own_} {
  if (!driver.runs_inline()) return;
  driver.control([&](channel::Control& engine) {
    engine.warm_with(*attachment_.channel, {&reader_, own_.get()});
  });
}

std::shared_ptr<Submitter> EndpointState::spare_submitter() {
  if (phase_ != Phase::open) throw Error{"the endpoint is closed: call sender() before close()"};
  auto spare = std::ranges::find_if(spares_, [](const auto& candidate) {
    return !candidate->in_use.exchange(true, std::memory_order_acquire);
  });
  if (spare == spares_.end()) {
    spare = spares_.insert(spare, std::make_shared<Spare>());
    (*spare)->submitter = new_submitter();
  }
  // A ring may still hold sends when its thread lets go, so it is kept for the next.
  return {(*spare)->submitter.get(), [owner = *spare](Submitter* submitter) {
            submitter->flush_all();
            owner->in_use.store(false, std::memory_order_release);
          }};
}

std::unique_ptr<Submitter> EndpointState::new_submitter() {
  channel::Outbox* outbox = nullptr;
  attachment_.driver->control(
      [&](channel::Control& engine) { outbox = &engine.add_outbox(*attachment_.channel); });
  return std::make_unique<Submitter>(attachment_, *outbox, false);
}

Status EndpointState::wait(Duration timeout) noexcept {
  if (phase_ == Phase::closed) return Status::closed;
  own_->flush_all();
  // What a burst was lent stays lent: only a receive call ends that.
  const Duration patience = attachment_.host->patience();
  if (timeout <= patience) return poll_for(timeout);
  const Instant deadline = deadline_after(attachment_.host->clock().now(), timeout);
  // A run of waits that all time out would otherwise spin at the start of each.
  if (!std::exchange(quiet_, false) && poll_for(patience) == Status::ok) return Status::ok;
  const Status status = sleep_until(deadline);
  quiet_ = status == Status::timed_out;
  return status;
}

Status EndpointState::poll_for(Duration timeout) noexcept {
  for (Waiter waiter{attachment_, timeout}; !reader_.ready();) {
    if (!waiter.step()) return reader_.ready() ? Status::ok : Status::timed_out;
  }
  return Status::ok;
}

Status EndpointState::sleep_until(Instant deadline) noexcept {
  const auto left = [&] { return deadline - attachment_.host->clock().now(); };
  try {
    while (reader_.arm()) {
      const Duration time = left();
      if (time <= Duration{}) return Status::timed_out;
      // Nothing more can come, and the descriptor is readable for good.
      if (attachment_.channel->is_orphan()) return Status::closed;
      reader_.doorbell().sleep(time);
    }
    return Status::ok;
  } catch (const std::exception&) {
    // There is no descriptor to be had.
    return attachment_.channel->is_orphan() && !reader_.ready() ? Status::closed : poll_for(left());
  }
}

int EndpointState::fd() {
  if (phase_ == Phase::closed) throw Error{"the endpoint is closed: call fd() before close()"};
  return reader_.doorbell().fd();
}

void EndpointState::begin_close(Duration timeout) noexcept {
  if (phase_ != Phase::open) return;
  phase_ = Phase::draining;
  closing_.emplace(attachment_, timeout);
  own_->flush();
}

bool EndpointState::advance_close() noexcept {
  if (phase_ == Phase::draining && closing_ && (drained() || !closing_->step())) {
    reader_.release();
    stop_receiving(*closing_);
    stop_sending();
  }
  if (phase_ != Phase::stopped) return phase_ == Phase::closed;
  // Stopping again moves what did not fit into the ring.
  if (!reader_.ready()) stop_sending();
  if (reader_.ready()) return false;
  // A dedicated engine may have reported the last ending just now.
  if (drained()) return !reader_.ready();
  wait_for_link(attachment_);
  return false;
}

Status EndpointState::close(Duration timeout) noexcept {
  if (phase_ == Phase::closed) return Status::ok;
  own_->flush();
  // What was read is confirmed before the port closes; what is discarded after it never is.
  reader_.release();
  Waiter waiter{attachment_, timeout};
  const channel::Channel::Signals& signals = attachment_.channel->signals();
  while (signals.awaits_replies.load(std::memory_order_relaxed) && !drained() &&
         !signals.must_poll.load(std::memory_order_relaxed) && waiter.step()) {
  }
  stop_receiving(waiter);
  while (!drained()) {
    reader_.discard();
    if (waiter.step()) continue;
    stop_sending();
    if (!drained()) wait_for_link(attachment_);
  }
  while (!has_left() && waiter.step()) {
  }
  stop_sending();
  reader_.discard();
  attachment_.driver->control(
      [&](channel::Control& engine) { engine.close(*attachment_.channel); });
  // A dedicated engine may have reported more until just now.
  reader_.discard();
  phase_ = Phase::closed;
  return all_ended() ? reader_.unhandled() : Status::outcome_unknown;
}

bool EndpointState::drained() const noexcept {
  return attachment_.channel->is_orphan() || all_ended();
}

bool EndpointState::all_ended() const noexcept {
  return std::ranges::all_of(attachment_.channel->outboxes(), &channel::Outbox::drained);
}

bool EndpointState::has_left() const noexcept {
  bool left = false;
  attachment_.driver->control(
      [&](channel::Control& engine) { left = engine.leave(*attachment_.channel); });
  return left;
}

void EndpointState::stop_receiving(Waiter& waiter) noexcept {
  channel::Channel& channel = *attachment_.channel;
  bool answered = false;
  do {
    attachment_.driver->control(
        [&](channel::Control& engine) { answered = engine.stop_serving(channel); });
  } while (!answered && !channel.signals().must_poll.load(std::memory_order_relaxed) &&
           waiter.step());
  attachment_.driver->control([&](channel::Control& engine) { engine.stop_receiving(channel); });
}

void EndpointState::stop_sending() noexcept {
  phase_ = Phase::stopped;
  attachment_.driver->control(
      [&](channel::Control& engine) { engine.stop_sending(*attachment_.channel); });
}

}  // namespace pollux::client
