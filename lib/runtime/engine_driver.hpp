#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "channel/host.hpp"
#include "engine/engine.hpp"
#include "net/faulty_link.hpp"
#include "pmd-glue/port.hpp"
#include "runtime/sleeper.hpp"
#include "runtime/turn_lock.hpp"

namespace pollux::runtime {

/// One engine, for any thread to run.
class EngineDriver final : public channel::Driver {
 public:
  /// Fills in the seed of `config`, and takes what it needs itself from the lendable packets.
  /// `sleeper` is the poller's or the watchdog's. `queue` is a sibling's if the seat has none.
  /// Both, and `clock`, must outlive this. Throws `Error`.
  EngineDriver(const engine::Config& config, const net::Faults& faults, pmd::QueuePair& queue,
               const Clock& clock, Sleeper& sleeper, bool runs_inline);

  bool turn() noexcept override;
  void flush(channel::Outbox& outbox) noexcept override;
  [[nodiscard]] bool send_ahead(channel::Outbox& outbox, const channel::Target& target,
                                Bytes message) noexcept override;
  [[nodiscard]] bool gather(channel::Outbox& outbox, channel::RingPosition written,
                            const channel::Target& target, Bytes message) noexcept override;
  void transmit() noexcept override;
  void rouse() noexcept override;
  [[nodiscard]] std::shared_ptr<const Descriptor> lend_bell() override {
    return sleeper_.lend_bell();
  }
  void control(const std::function<void(channel::Control&)>& request) override;
  [[nodiscard]] bool start_capture(channel::CaptureWriter& ring) override;
  void stop_capture() override;
  [[nodiscard]] Counters counters() const override { return engine_.counters(); }
  [[nodiscard]] Survey survey() override;

  /// A turn that does not count in `turns()`.
  bool background_turn() noexcept;
  /// The same for a thread that has been away.
  bool thorough_turn() noexcept;
  /// The same for an application's thread, which thereby shows that it needs no help.
  bool turn_after_nap() noexcept;

  /// Between these, a client's send and a frame wake the sleeper, as far as they can.
  void begin_naps();
  void end_naps();
  [[nodiscard]] Instant next_deadline();
  void trim();

  /// Inline: the application has gone to sleep on a descriptor, and has hardly polled since.
  [[nodiscard]] bool is_deserted() noexcept;

  /// Receives the last frames of a peer that has gone, and runs no turn until `then` has returned.
  void drain_and(const std::function<void()>& then);
  [[nodiscard]] const pmd::Port& port() const noexcept { return port_; }
  [[nodiscard]] const pmd::ReceiveInterrupt& interrupt() const noexcept { return interrupt_; }

  /// Counts calls of `turn`. It wraps, and misses a few when threads race.
  [[nodiscard]] std::uint32_t turns() const noexcept {
    return turns_.load(std::memory_order_relaxed);
  }

  /// An idle engine looks at its timers at least once in this many turns.
  static constexpr std::uint32_t kTurnsToSeeAll = 32;

 private:
  /// An event loop runs a few turns between its sleeps. One that runs this many is polling.
  static constexpr std::uint32_t kTurnsToBeBack = 64;
  static constexpr std::int64_t kPresent = -1;

  /// Without an atomic addition, which would cost more than an idle turn.
  void count_turns(std::uint32_t more) noexcept {
    turns_.store(turns() + more, std::memory_order_relaxed);
  }

  const pmd::ReceiveInterrupt& interrupt_;
  pmd::Port& port_;
  Sleeper& sleeper_;
  std::unique_ptr<net::FaultyLink> faulty_link_;
  // Apart from the base's fields, which other cores read on every call.
  alignas(64) engine::Engine engine_;
  std::atomic<std::uint32_t> turns_{0};
  /// `turns()` at the last rousing, until the application is back.
  std::atomic<std::int64_t> left_at_{kPresent};
  TurnLock lock_;
};

}  // namespace pollux::runtime
