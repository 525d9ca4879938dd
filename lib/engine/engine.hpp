#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <pollux/counters.hpp>

#include "base/time.hpp"
#include "channel/host.hpp"
#include "net/crew.hpp"
#include "net/framing.hpp"
#include "pmd-glue/link.hpp"
#include "pmd-glue/pool.hpp"

namespace pollux::engine {

inline constexpr std::size_t kMinMtu = 576;
inline constexpr std::size_t kMaxMtu = 9000;

/// Packets that an engine may have in its own queues, beside those that endpoints hold.
inline constexpr std::size_t kWorkingPackets = 320;

struct Config {
  Ipv4 address = Ipv4::any;
  unsigned prefix_length = 24;
  Ipv4 gateway = Ipv4::any;
  net::Framing framing;
  net::Seat seat;
  std::size_t mtu = 1500;
  Duration peer_timeout = std::chrono::seconds{2};
  /// How many of the pool's packets endpoints may hold: its share of what the driver and the
  /// lcores' caches leave, less `kWorkingPackets`.
  std::size_t lendable_packets = 0;
  /// Address space, not memory, for large messages and kept buffers.
  std::size_t arena_bytes = std::size_t{256} << 30U;
  /// Whether `allocate` may take from the reserved hugepages.
  bool hugepages = false;
  /// The source of every token, cookie and incarnation. Secret, and new at each start.
  std::array<std::uint64_t, 2> seed{};
};

/// The protocol for one address, or for its seat's part of that address's ports, from the rings to
/// the link. One thread at a time.
class Engine {
 public:
  /// The link, the pool and the clock must outlive it. If its seat has no queue, `link` is the one
  /// that a sibling sends its frames on. Throws `Error`.
  Engine(const Config& config, pmd::Link& link, pmd::Pool& pool, const Clock& clock);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  Engine(Engine&&) = delete;
  Engine& operator=(Engine&&) = delete;
  ~Engine();

  /// Does a bounded amount of work, and says whether there was any. For speed, a turn that finds no
  /// frames looks at the clock, the timers and quiet endpoints only now and then.
  bool turn() noexcept;

  /// A turn that looks at everything, for a caller that has been away. If it returns false, nothing
  /// is left to do before a frame, a client's call or `next_deadline()`.
  bool thorough_turn() noexcept;

  /// Whether the last `turn` stopped short to hand over a lone frame. The next call of any kind
  /// finishes it.
  [[nodiscard]] bool is_hurried() const noexcept;

  /// How many reports the last turn wrote, to all endpoints.
  [[nodiscard]] std::uint32_t reports() const noexcept;

  /// Sends what `outbox` holds.
  void flush(channel::Outbox& outbox) noexcept;
  /// As `channel::Driver`'s.
  [[nodiscard]] bool send_ahead(channel::Outbox& outbox, const channel::Target& target,
                                Bytes message) noexcept;
  [[nodiscard]] bool gather(channel::Outbox& outbox, channel::RingPosition written,
                            const channel::Target& target, Bytes message) noexcept;
  void transmit() noexcept;

  [[nodiscard]] Instant next_deadline() const noexcept;

  /// Has each client call `Driver::rouse` at its next send, for the engine's thread is about to
  /// sleep. It looks at every endpoint, so call it once for a run of naps, and again after a
  /// rousing.
  void ask_to_be_roused() noexcept;
  /// Gives the memory of its empty tables back to the kernel.
  void trim() noexcept;

  /// As `channel::Driver`'s.
  [[nodiscard]] bool start_capture(channel::CaptureWriter& ring) noexcept;
  void stop_capture() noexcept;

  /// All but what only the port knows.
  [[nodiscard]] Survey survey();

  [[nodiscard]] channel::Control& control() noexcept;

  /// Any thread may call this one, at any time.
  [[nodiscard]] Counters counters() const noexcept;

 private:
  class Parts;
  std::unique_ptr<pmd::Link> borrowed_queue_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace pollux::engine
