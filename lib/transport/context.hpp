#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/slab.hpp"
#include "base/tally.hpp"
#include "net/interface.hpp"
#include "transport/congestion_window.hpp"
#include "transport/duplicate_filter.hpp"
#include "transport/parcel.hpp"
#include "transport/peer_table.hpp"
#include "transport/port_turns.hpp"
#include "transport/rally.hpp"
#include "transport/reorder_buffer.hpp"
#include "transport/retransmission.hpp"
#include "transport/round_trip.hpp"
#include "transport/scheduler.hpp"
#include "transport/secrets.hpp"

namespace pollux::transport {

/// When a receiver answers frames that do not ask for an answer at once.
struct AckPolicy {
  /// On a software port each acknowledgement costs the two cores cache misses, and the window is
  /// wide enough to wait.
  [[nodiscard]] static constexpr AckPolicy for_link(std::uint64_t bits_per_second) noexcept {
    if (bits_per_second == 0)
      return {128, std::chrono::microseconds{100}, std::chrono::microseconds{5}};
    return {};
  }

  /// After this many, or after a burst if that is more.
  std::uint32_t frames = 8;
  /// How long it waits for a frame to ride on.
  Duration delay = std::chrono::microseconds{20};
  /// A wait that is too short to be worth a mention in the answer.
  Duration negligible = std::chrono::microseconds{1};
};

struct Parameters {
  /// For frames outside a flow.
  [[nodiscard]] std::size_t plain_payload() const noexcept {
    return std::min(frame_payload, kMaxPlainPayload);
  }
  std::size_t frame_payload = 0;
  Duration peer_timeout{};
  CongestionPolicy congestion;
  AckPolicy acks;
  std::size_t lendable_packets = 0;
  std::uint64_t bits_per_second = 0;
  std::array<std::uint64_t, 2> seed{};
};

/// What all flows of an engine share.
struct Context : Pinned {
  /// Frames in flight over all flows. At the limit, senders wait.
  static constexpr std::size_t kMaxFlights = std::size_t{1} << 22U;
  /// Room for the largest kind of task. A peer has at most three.
  static constexpr std::size_t kTaskSize = 640;
  static constexpr std::size_t kManyTasks = 32;

  Context(const Parameters& chosen, net::Interface& network, const Clock& clock, Tally& counters)
      : parameters{chosen},
        interface{network},
        tally{counters},
        scheduler{network, clock, Absence{chosen.congestion.target_delay / 2}},
        secrets{chosen.seed},
        peers{secrets.draw(), counters},
        parcels{chosen.frame_payload},
        held_frames{chosen.lendable_packets + 1} {}

  [[nodiscard]] Instant now() const noexcept { return scheduler.now(); }
  /// The earliest that the frames in hand can have come to the port.
  [[nodiscard]] Instant arrival() noexcept { return now() - scheduler.absence().length(); }

  /// Too many to stay in the nearest cache.
  [[nodiscard]] bool has_many_tasks() const noexcept { return tasks.in_use() >= kManyTasks; }

  /// For the timers that a flow keeps putting off.
  void expire_by(Task& task, Instant due) noexcept {
    if (Scheduler::expires_by(task, due)) [[likely]]
      return;
    has_many_tasks() ? scheduler.expire_about(task, due) : scheduler.expire_by(task, due);
  }

  /// For one that may as well be late, and so need never expire early and ask again.
  void expire_after(Task& task, Instant due) noexcept {
    expire_by(task, has_many_tasks() ? due + (due - now()) / 3 : due);
  }

  [[nodiscard]] RoundTrip guess_round_trip() const noexcept {
    return has_many_tasks() ? RoundTrip{first_round_trips.guess()} : RoundTrip{};
  }

  /// Sends a frame without data. False if the pool is dry.
  template <class Body>
  bool send(const net::Route& route, const Header& header, const Body& body,
            Bytes tail = {}) noexcept {
    pmd::Packet packet = interface.allocate();
    if (!packet) return false;
    std::byte* const end = store(header.write(net::Interface::payload_of(packet)), body);
    interface.send(route, std::move(packet), copy_bytes(end, tail));
    return true;
  }

  template <class T>
  [[nodiscard]] T* start_task(PeerRecord& peer) noexcept {
    static_assert(sizeof(T) <= kTaskSize);
    // Whoever wakes a peer may have been away.
    scheduler.read_clock();
    peer.idle.unlink();
    return new (tasks.take()) T{*this, peer};
  }

  /// Leaves the record, even if nothing is left in it.
  template <class T>
  void stop_task(T*& slot) noexcept {
    T* const task = std::exchange(slot, nullptr);
    if (task == nullptr) return;
    task->~T();
    tasks.give(task);
  }

  void trim() noexcept {
    parcels.trim();
    flights.slab.trim();
    held_frames.trim();
    bitmaps.trim();
    tasks.trim();
  }

  const Parameters parameters;
  net::Interface& interface;
  Tally& tally;
  Scheduler scheduler;
  PortTurns turns{scheduler, parameters.bits_per_second};
  Secrets secrets;
  PeerTable peers;
  ParcelStore parcels;
  FlightStore flights{kMaxFlights};
  Slab<HeldFrame> held_frames;
  Slab<DuplicateFilter::Bitmap> bitmaps{kMaxPeers};
  RawSlab tasks{kTaskSize, 3 * kMaxPeers};
  /// Senders that wait for ARP.
  WaitingTasks unresolved;
  NextFrame next_frame;
  FirstRoundTrips first_round_trips;
};

}  // namespace pollux::transport
