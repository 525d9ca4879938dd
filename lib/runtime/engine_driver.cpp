#include "runtime/engine_driver.hpp"

#include <sys/random.h>

#include <string>

#include <pollux/error.hpp>

#include "pmd-glue/threads.hpp"

namespace pollux::runtime {
namespace {

/// With fewer, one message of 64 KiB and the frames behind it would not fit.
constexpr std::size_t kMinLendablePackets = 128;
/// Enough to empty the largest ring that a memif can have.
constexpr unsigned kTurnsToDrain = (1U << 14U) / pmd::kBurst;

std::uint64_t secret() {
  std::uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, 0) != sizeof bits) {
    throw Error{"the kernel gives no random numbers: allow the getrandom system call"};
  }
  return bits;
}

const pmd::ReceiveInterrupt kNoInterrupt;

engine::Config completed(engine::Config config, const net::Faults& faults, const pmd::Port& port) {
  const std::size_t working =
      engine::kWorkingPackets + (faults.any() ? net::FaultyLink::kMaxPackets : 0);
  if (config.lendable_packets < working + kMinLendablePackets) {
    throw UsageError{"--mbufs " + std::to_string(port.pool().capacity()) + " is too few for " +
                     to_string(config.address) + ": give at least twice as many"};
  }
  config.lendable_packets -= working;
  config.seed = {secret(), secret()};
  return config;
}

}  // namespace

EngineDriver::EngineDriver(const engine::Config& config, const net::Faults& faults,
                           pmd::QueuePair& queue, const Clock& clock, Sleeper& sleeper,
                           bool runs_inline)
    : Driver{config.address, runs_inline},
      interrupt_{config.seat.has_queue ? queue.interrupt() : kNoInterrupt},
      port_{queue.port()},
      sleeper_{sleeper},
      faulty_link_{faults.any()
                       ? std::make_unique<net::FaultyLink>(queue, port_.pool(), faults, secret())
                       : nullptr},
      engine_{completed(config, faults, port_),
              faulty_link_ ? static_cast<pmd::Link&>(*faulty_link_) : queue, port_.pool(), clock},
      lock_{pmd::request_pool_caches} {}

bool EngineDriver::turn() noexcept {
  count_turns(1);
  const TurnLock::Turn turn = lock_.try_take();
  if (!turn) return false;
  const bool worked = engine_.turn();
  if (worked) set_hurried(engine_.is_hurried());
  wave().on_turn(worked ? engine_.reports() : 0);
  return worked;
}

bool EngineDriver::background_turn() noexcept {
  const TurnLock::Turn turn = lock_.try_take();
  if (!turn || !engine_.turn()) return false;
  if (runs_inline()) set_hurried(engine_.is_hurried());
  return true;
}

void EngineDriver::flush(channel::Outbox& outbox) noexcept {
  // A loser's data stays in its outbox, for the next turn: the winner's, or the watchdog's.
  if (const TurnLock::Turn turn = lock_.try_take()) {
    engine_.flush(outbox);
    set_hurried(false);
  }
}

bool EngineDriver::send_ahead(channel::Outbox& outbox, const channel::Target& target,
                              Bytes message) noexcept {
  const TurnLock::Turn turn = lock_.try_take();
  if (!turn || !engine_.send_ahead(outbox, target, message)) return false;
  set_hurried(false);
  return true;
}

bool EngineDriver::gather(channel::Outbox& outbox, channel::RingPosition written,
                          const channel::Target& target, Bytes message) noexcept {
  const TurnLock::Turn turn = lock_.try_take();
  return turn && engine_.gather(outbox, written, target, message);
}

void EngineDriver::transmit() noexcept {
  if (const TurnLock::Turn turn = lock_.try_take()) engine_.transmit();
}

void EngineDriver::rouse() noexcept {
  if (runs_inline()) left_at_.store(turns(), std::memory_order_relaxed);
  sleeper_.wake();
}

bool EngineDriver::is_deserted() noexcept {
  std::int64_t left_at = left_at_.load(std::memory_order_relaxed);
  if (left_at == kPresent) return false;
  if (turns() - static_cast<std::uint32_t>(left_at) < kTurnsToBeBack) return true;
  // This fails if it has just left again.
  return !left_at_.compare_exchange_strong(left_at, kPresent, std::memory_order_relaxed);
}

void EngineDriver::begin_naps() {
  const TurnLock::Turn turn = lock_.take();
  engine_.ask_to_be_roused();
  interrupt().enable();
}

void EngineDriver::end_naps() {
  if (!interrupt()) return;
  const TurnLock::Turn turn = lock_.take();
  interrupt().disable();
}

Instant EngineDriver::next_deadline() {
  const TurnLock::Turn turn = lock_.take();
  return engine_.next_deadline();
}

void EngineDriver::trim() {
  const TurnLock::Turn turn = lock_.take();
  engine_.trim();
}

void EngineDriver::control(const std::function<void(channel::Control&)>& request) {
  const TurnLock::Turn turn = lock_.take();
  // A request may leave frames to send, or a new endpoint that has not been asked to rouse.
  if (!runs_inline()) sleeper_.wake();
  request(engine_.control());
}

bool EngineDriver::start_capture(channel::CaptureWriter& ring) {
  const TurnLock::Turn turn = lock_.take();
  return engine_.start_capture(ring);
}

void EngineDriver::stop_capture() {
  const TurnLock::Turn turn = lock_.take();
  engine_.stop_capture();
}

Survey EngineDriver::survey() {
  Survey survey = [this] {
    const TurnLock::Turn turn = lock_.take();
    return engine_.survey();
  }();
  survey.port = port_.name();
  survey.mbufs = port_.pool().capacity();
  survey.mbufs_in_use = port_.pool().in_use();
  return survey;
}

bool EngineDriver::thorough_turn() noexcept {
  const TurnLock::Turn turn = lock_.try_take();
  return turn && engine_.thorough_turn();
}

bool EngineDriver::turn_after_nap() noexcept {
  count_turns(kTurnsToSeeAll);
  return thorough_turn();
}

void EngineDriver::drain_and(const std::function<void()>& then) {
  const TurnLock::Turn turn = lock_.take();
  for (unsigned left = kTurnsToDrain; left > 0 && engine_.thorough_turn();) --left;
  then();
}

}  // namespace pollux::runtime
