#include "runtime/poller.hpp"

#include <algorithm>
#include <utility>

namespace pollux::runtime {
namespace {

std::uint64_t frames_of(Poller::Drivers drivers) noexcept {
  std::uint64_t frames = 0;
  for (const EngineDriver* driver : drivers) {
    const Counters counters = driver->counters();
    frames += counters[Counter::frames_sent] + counters[Counter::frames_received];
  }
  return frames;
}

}  // namespace

void Poller::linger() noexcept {
  const Instant now = clock_->now();
  awake_until_ = now + kPatience;
  backoff_.suspect(now);
}

bool Poller::is_drowsy(Drivers drivers) noexcept {
  const Instant now = clock_->now();
  if (!std::exchange(worked_, false)) {
    if (now < awake_until_ || !naps_.due(now)) return false;
    // With inline progress, only the counters show what the application's own turns have done.
    if (frames_of(drivers) == frames_) return true;
  }
  frames_ = frames_of(drivers);
  naps_.on_work(now);
  return false;
}

void Poller::lie_down(Drivers drivers) {
  interrupts_.clear();
  for (const EngineDriver* driver : drivers) interrupts_.push_back(driver->interrupt().fd());
  // First, for a client rouses only once when it has been asked to.
  sleeper_->lie_down(interrupts_);
  for (EngineDriver* driver : drivers) driver->begin_naps();
  trim_at_ = clock_->now() + kSilenceToTrim;
}

bool Poller::nap(Drivers drivers) {
  worked_ = turn_all<&EngineDriver::thorough_turn>(drivers);
  if (worked_) return false;
  const Instant now = clock_->now();
  if (now >= trim_at_) {
    trim_at_ = kNever;
    for (EngineDriver* driver : drivers) driver->trim();
  }
  Instant end = naps_.nap_end(now);
  for (EngineDriver* driver : drivers) end = std::min(end, driver->next_deadline());
  const bool undisturbed = sleeper_->nap(std::max(end, now) - now);
  naps_.on_waking(clock_->now());
  return undisturbed;
}

void Poller::get_up(Drivers drivers) {
  sleeper_->get_up();
  // Before the interrupts are turned off, which can take a system call.
  worked_ |= turn_all<&EngineDriver::thorough_turn>(drivers);
  for (EngineDriver* driver : drivers) driver->end_naps();
  backoff_.make_way();
  linger();
}

}  // namespace pollux::runtime
