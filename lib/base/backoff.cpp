#include "base/backoff.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <thread>

namespace pollux {
namespace {

using namespace std::chrono_literals;

/// The gap between probes starts far above a round trip, and doubles while nothing happens.
constexpr Duration kFirstProbe = 50us;
constexpr Duration kLongestProbeGap = 200us;
/// A neighbour that keeps the core this long is computing, not waiting for us. Yielding to it at
/// once would cost a time slice for every message.
constexpr Duration kHog = 500us;
static_assert(2 * kLongestProbeGap < kHog, "two threads that poll would take each other for hogs");
/// How long it goes on probing after the last sign of a neighbour.
constexpr Duration kSuspicion = 100ms;
/// Without a sign, it probes at most once in that time, in a wait this long: whoever it waits for
/// may be waiting for its core.
constexpr Duration kStall = 1ms;
/// And freely after this, which is above the default `watchdog` time: it is no longer under load.
constexpr Duration kLoneWait = 12ms;
/// On a shared core a thread waits for as long as a running thread takes to answer its work, and
/// after a yield for as long as another core takes to switch threads. Without that, two threads
/// that talk across cores keep missing each other's turns.
constexpr Duration kAnswer = 1us;
constexpr Duration kSwitch = 5us;
/// The core is still shared if one of this many yields has let another thread run.
constexpr std::uint32_t kYieldsPerCheck = 128;

/// Work that is over this soon after a long silence is housekeeping, such as a probe and its
/// answer.
constexpr Duration kBriefWork = 10ms;
constexpr Duration kStayAwakeAfterBriefWork = 1ms;
/// Naps lengthen in a long silence, since waking costs a virtual machine some tens of microseconds.
constexpr Duration kShortNap = 1ms;
constexpr Duration kLongNap = 4ms;
constexpr Duration kLongSilence = 500ms;
/// The first are shorter still: the answer of a peer that was itself asleep is yet to come.
constexpr int kSilencePerNap = 16;

constexpr Duration kBetweenWaits = 1ms;

/// What an application's thread remembers between its waits.
struct Idler {
  /// A wait that starts as the last one times out carries on its silence. Otherwise a loop of short
  /// waits would never sleep.
  void note(Instant since, Instant deadline) noexcept {
    if (since == last_since) return;
    const bool carries_on = since >= last_end && since - last_end < kBetweenWaits;
    if (!carries_on) naps.on_work(since);
    last_since = since;
    last_end = deadline;
  }

  Backoff backoff;
  NapSchedule naps;
  Instant last_since;
  /// When the last wait timed out, or would have.
  Instant last_end;
};

// Initial-exec makes it one load away, not a call.
[[gnu::tls_model("initial-exec")]] constinit thread_local Idler idler;

/// How often this thread has lost its core while able to run.
long switches() noexcept {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

}  // namespace

void relax_thread(std::uint64_t streak, const Clock& clock) noexcept {
  idler.backoff.relax(streak, clock);
}

bool pause_thread(Instant since, Instant deadline, const Clock& clock, Idle idle) noexcept {
  const Instant now = clock.now();
  idler.note(since, deadline);
  if (idle == Idle::spin || !idler.naps.due(now)) {
    idler.backoff.wait(since, now, clock);
    return false;
  }
  std::this_thread::sleep_for(std::min(idler.naps.nap_end(now), deadline) - now);
  const Instant woke_at = clock.now();
  idler.naps.on_waking(woke_at);
  idler.backoff.suspect(woke_at);
  // On a busy machine a nap, and with it the wait, can end long after its deadline.
  idler.last_end = std::max(deadline, woke_at);
  return true;
}

void Backoff::suspect(Instant now) noexcept { suspicious_until_ = now + kSuspicion; }

void Backoff::look(const Clock& clock) noexcept {
  const Instant now = clock.now();
  idle_since_ = std::min(idle_since_, now);
  wait(idle_since_, now, clock);
}

void Backoff::wait(Instant since, Instant now, const Clock& clock) noexcept {
  if (sharing_) {
    if (now >= (since > probed_at_ ? since + kAnswer : probed_at_ + kSwitch)) yield(clock);
    return;
  }
  const bool stalled = now - since > kStall && now - probed_at_ > kSuspicion;
  if (now > suspicious_until_ && !stalled && now - since < kLoneWait) return;
  const Duration gap = std::clamp(probed_at_ - since, kFirstProbe, kLongestProbeGap);
  if (now < std::max(since, probed_at_) + gap) return;
  // A probe is a run of yields that is checked after its first.
  switches_before_ = switches();
  yields_ = kYieldsPerCheck - 1;
  sharing_ = true;
  yield(clock);
}

void Backoff::yield(const Clock& clock) noexcept {
  const Instant before = clock.now();
  std::this_thread::yield();
  probed_at_ = clock.now();
  if (probed_at_ - before > kHog) {
    sharing_ = false;
    suspect(probed_at_);
  } else if (++yields_ == kYieldsPerCheck) {
    const long switched = switches();
    sharing_ = switched != switches_before_;
    if (sharing_) suspect(probed_at_);
    switches_before_ = switched;
    yields_ = 0;
  }
}

bool NapSchedule::due(Instant now) const noexcept {
  const bool brief = worked_at_ - roused_at_ < kBriefWork;
  return now - worked_at_ >= (brief ? kStayAwakeAfterBriefWork : kStayAwake);
}

Instant NapSchedule::nap_end(Instant now) const noexcept {
  const Duration silence = now - worked_at_;
  return now + (silence < kLongSilence ? std::min(silence / kSilencePerNap, kShortNap) : kLongNap);
}

void NapSchedule::on_waking(Instant now) noexcept {
  if (now - worked_at_ >= kStayAwake) roused_at_ = now;
}

}  // namespace pollux
