#include "base/backoff.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <thread>
#include <utility>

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
/// Without a sign, it probes now and then while it keeps losing its core. A loss is a gap between
/// two of its readings of the clock, in a wait that has stalled. Each wait counts once.
constexpr Duration kStall = 500us;
constexpr Duration kLoss = 40us;
static_assert(kLoss < kFirstProbe, "a neighbour that has begun to probe would go unnoticed");
/// Two threads that spin on one core take turns more often than this, and a lone one is disturbed
/// far less.
constexpr Duration kBetweenLosses = 20ms;
constexpr unsigned kLossesInARow = 5;
/// For this long after many of its yields have let another thread run, a stall is cause
/// enough for one probe in each `kSuspicion`.
constexpr Duration kRelapse = 1s;
/// It probes freely in a wait that is above the default `watchdog` time: it is no longer under
/// load.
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
  bool has_woken = false;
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

void make_way_for_woken() noexcept { idler.backoff.make_way(); }

void note_woken() noexcept { idler.has_woken = true; }

void LossSpotter::note(Instant since, Instant now) noexcept {
  // If work has come in between, a short gap may be only that.
  if (stalled_ && lost_at_ <= since_ && now - seen_at_ > (since == since_ ? kLoss : kStall)) {
    losses_in_a_row_ = now - lost_at_ < kBetweenLosses ? losses_in_a_row_ + 1 : 1;
    lost_at_ = now;
  }
  stalled_ = now - since > kStall;
  since_ = since;
  seen_at_ = now;
}

bool LossSpotter::keeps_losing(Instant now) const noexcept {
  return stalled_ && losses_in_a_row_ >= kLossesInARow && now - lost_at_ < kBetweenLosses;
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
  losses_.note(since, now);
  const bool is_new = suspicious_until_ == Instant{};
  if (std::exchange(idler.has_woken, false) || is_new) suspect(now);
  const bool losing = losses_.keeps_losing(now) && now - probed_at_ > kBetweenLosses;
  const bool relapsed =
      losses_.is_stalled() && now - shared_at_ < kRelapse && now - probed_at_ > kSuspicion;
  if (now > suspicious_until_ && !losing && !relapsed && now - since < kLoneWait) return;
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
  losses_.excuse();
  probed_at_ = clock.now();
  if (probed_at_ - before > kHog) {
    sharing_ = false;
    suspect(probed_at_);
  } else if (++yields_ == kYieldsPerCheck) {
    const long switched = switches();
    sharing_ = switched != switches_before_;
    if (sharing_) suspect(probed_at_);
    if (switched - switches_before_ > kYieldsPerCheck / 8) shared_at_ = probed_at_;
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
