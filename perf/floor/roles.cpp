#include "roles.hpp"

#include <chrono>
#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <thread>

namespace pollux::perf {
namespace {

using namespace std::chrono_literals;

constexpr auto kWarmUp = 30ms;
constexpr auto kFirstFrameTimeout = 10s;
/// The answering end takes this much silence for the end of the run.
constexpr auto kSilence = 200ms;
constexpr auto kPingTimeout = 50ms;

/// Long enough for some frames to arrive, and far too short to fill a ring.
constexpr auto kGathering = 50us;

/// A deadline for spinning loops, which looks at the clock too seldom to slow them.
class Deadline {
 public:
  explicit Deadline(Seconds timeout) noexcept : timeout_{timeout} {}

  [[nodiscard]] bool passed() noexcept {
    if (++spins_ % kSpinsPerLook != 0) [[likely]]
      return false;
    if (!watch_) watch_.emplace();
    return watch_->elapsed() > timeout_;
  }

 private:
  static constexpr unsigned kSpinsPerLook = 256;

  Seconds timeout_;
  unsigned spins_ = 0;
  std::optional<Stopwatch> watch_;
};

rte_ether_hdr& header_of(rte_mbuf* frame) noexcept {
  return *rte_pktmbuf_mtod(frame, rte_ether_hdr*);
}

Kind kind_of(rte_mbuf* frame) noexcept { return Kind{header_of(frame).ether_type}; }

void set_length(rte_mbuf* mbuf, std::size_t bytes) noexcept {
  mbuf->data_len = static_cast<std::uint16_t>(bytes);
  mbuf->pkt_len = static_cast<std::uint32_t>(bytes);
}

void make_frame(rte_mbuf* frame, const rte_ether_hdr& header, std::size_t bytes) noexcept {
  header_of(frame) = header;
  set_length(frame, bytes);
}

/// Empty if nothing arrives in time.
std::span<rte_mbuf*> await_frames(const RawPort& port, RawBurst& room, Seconds timeout) noexcept {
  for (Deadline deadline{timeout}; !deadline.passed();) {
    if (const auto frames = port.receive(room); !frames.empty()) return frames;
  }
  return {};
}

std::optional<Ticks> round_trip(RawPort& port, std::size_t frame_bytes) {
  RawBurst room;
  const auto request = std::span{room}.first(1);
  port.allocate(request);
  make_frame(request[0], port.header(Kind::ping), frame_bytes);

  const Ticks start = read_ticks();
  if (!port.transmit(request).empty()) RawPort::release(request);
  for (;;) {
    const auto frames = await_frames(port, room, kPingTimeout);
    if (frames.empty()) return std::nullopt;
    bool answered = false;
    for (rte_mbuf* frame : frames) {
      if (kind_of(frame) != Kind::ping) continue;
      port.reply_to(header_of(frame));
      answered = true;
    }
    const Ticks end = read_ticks();
    RawPort::release(frames);
    if (answered) return end - start;
  }
}

/// Offers the port whole bursts, each made by `fill`, for the warm-up and the run.
template <class Fill>
void pour(RawPort& port, Seconds duration, Fill fill) {
  RawBurst burst;
  std::span<rte_mbuf*> left;
  for (Deadline deadline{kWarmUp + duration}; !deadline.passed(); left = port.transmit(left)) {
    if (!left.empty()) continue;
    left = burst;
    port.allocate(burst);
    fill(burst);
  }
  RawPort::release(left);
}

/// Hands each payload to `consume` until the frames stop.
template <class Consume>
Throughput drain(RawPort& port, Consume consume) {
  RawBurst room;
  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;
  const bool gathers = port.shares_lines_with_the_kernel();
  const auto take_burst = [&] {
    const auto burst = await_frames(port, room, kSilence);
    for (rte_mbuf* frame : burst) {
      if (kind_of(frame) != Kind::data) continue;
      const std::size_t payload = frame->data_len - kHeaderBytes;
      consume(rte_pktmbuf_mtod_offset(frame, const std::byte*, kHeaderBytes), payload);
      ++frames;
      bytes += payload;
    }
    RawPort::release(burst);
    if (gathers && burst.size() < kRawBurst) {
      for (const Stopwatch pause; pause.elapsed() < kGathering;) rte_pause();
    }
    return !burst.empty();
  };

  for (const Stopwatch warm_up; warm_up.elapsed() < kWarmUp;) take_burst();
  frames = bytes = 0;

  const Stopwatch watch;
  const Ticks first = read_ticks();
  Ticks last = first;
  while (take_burst()) last = read_ticks();
  if (frames == 0) throw std::runtime_error{"no data came: run blast or lend at the other end"};
  const double seconds = watch.tick_length().count() * static_cast<double>(last - first);
  return {static_cast<double>(frames) / seconds, static_cast<double>(bytes) * 8e-9 / seconds};
}

}  // namespace

Percentiles ping(RawPort& port, const Traffic& traffic) {
  for (const Stopwatch watch; !round_trip(port, traffic.frame_bytes);) {
    if (watch.elapsed() > kFirstFrameTimeout) {
      throw std::runtime_error{"no answer: run echo, sink or place at the other end"};
    }
  }
  // Answers to pings that were given up would each be taken for the next one's.
  for (RawBurst room;;) {
    const auto late = await_frames(port, room, 1ms);
    if (late.empty()) break;
    RawPort::release(late);
  }

  Histogram samples;
  const Stopwatch watch;
  // On a busy machine a short run can pass without one answer in time.
  for (Seconds end = traffic.duration + kSilence; watch.elapsed() < end;) {
    if (const auto sample = round_trip(port, traffic.frame_bytes)) {
      samples.add(*sample);
      end = traffic.duration;
    }
  }
  if (const auto result = samples.percentiles(watch.tick_length())) return *result;
  throw std::runtime_error{"the other end stopped answering: give it a core of its own"};
}

void echo(RawPort& port) {
  RawBurst room;
  bool pinged = false;
  const bool addressed = port.needs_addresses();
  for (bool data_came = false; !data_came;) {
    const auto frames = await_frames(port, room, pinged ? kSilence : kFirstFrameTimeout);
    if (frames.empty()) break;
    for (rte_mbuf*& frame : frames) {
      const Kind kind = kind_of(frame);
      if (kind == Kind::ping && addressed) {
        port.reply_to(header_of(frame));
        header_of(frame) = port.header(Kind::ping);
      }
      if (kind != Kind::ping || !port.transmit({&frame, 1}).empty()) rte_pktmbuf_free(frame);
      pinged = pinged || kind == Kind::ping;
      data_came = data_came || kind == Kind::data;
    }
  }
  if (!pinged) throw std::runtime_error{"nothing came: run ping, blast or lend at the other end"};
}

void blast(RawPort& port, const Traffic& traffic) {
  // Once: putting it together for each frame costs a third of the rate.
  const rte_ether_hdr header = port.header(Kind::data);
  pour(port, traffic.duration, [header, bytes = traffic.frame_bytes](const RawBurst& frames) {
    for (rte_mbuf* frame : frames) make_frame(frame, header, bytes);
  });
}

Throughput sink(RawPort& port) {
  return drain(port, [](const std::byte* /*payload*/, std::size_t /*bytes*/) {});
}

void lend(RawPort& port, const Traffic& traffic, Span& source) {
  // Static, since a driver may hold lent segments until the port closes.
  static rte_mbuf_ext_shared_info loan{.free_cb = [](void*, void*) {}, .refcnt = 1};
  const auto payload = static_cast<std::uint16_t>(traffic.frame_bytes - kHeaderBytes);
  const rte_ether_hdr header = port.header(Kind::data);

  if (!port.takes_chains()) {
    return pour(port, traffic.duration, [&](const RawBurst& frames) {
      for (rte_mbuf* frame : frames) {
        make_frame(frame, header, traffic.frame_bytes);
        std::memcpy(rte_pktmbuf_mtod_offset(frame, void*, kHeaderBytes), source.next(payload),
                    payload);
      }
    });
  }
  pour(port, traffic.duration, [&](const RawBurst& frames) {
    RawBurst bodies;
    port.allocate(bodies);
    rte_mbuf_ext_refcnt_update(&loan, kRawBurst);
    for (std::size_t i = 0; i < kRawBurst; ++i) {
      std::byte* const piece = source.next(payload);
      // Addresses are virtual: the floor is for software ports, and NICs behind an IOMMU.
      rte_pktmbuf_attach_extbuf(bodies[i], piece, reinterpret_cast<rte_iova_t>(piece), payload,
                                &loan);
      set_length(bodies[i], payload);
      make_frame(frames[i], header, kHeaderBytes);
      rte_pktmbuf_chain(frames[i], bodies[i]);
    }
  });
}

Throughput place(RawPort& port, Span& target) {
  return drain(port, [&](const std::byte* payload, std::size_t bytes) {
    std::memcpy(target.next(bytes), payload, bytes);
  });
}

void linger(const RawPort& port) {
  for (const Stopwatch watch; port.link_up() && watch.elapsed() < 5 * kSilence;) {
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace pollux::perf
