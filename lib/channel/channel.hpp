#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <pollux/address.hpp>
#include <pollux/options.hpp>
#include <pollux/status.hpp>

#include "base/failure_id.hpp"
#include "base/mapping.hpp"
#include "base/subnet.hpp"
#include "channel/arena.hpp"
#include "channel/outbox.hpp"
#include "channel/ring.hpp"
#include "channel/staggered.hpp"

namespace pollux::channel {

using ReportWriter = RingWriter<Report, Laps::rewinding>;
using ReportReader = RingReader<Report, Laps::rewinding>;

/// All that an endpoint and its engine share.
class Channel : Pinned {
 public:
  /// Fixed when the endpoint opens.
  struct Facts {
    /// With the address and the port filled in.
    EndpointOptions options;
    Subnet subnet;
    /// Bytes of packed messages, with their lengths, in one frame.
    std::size_t frame_payload = 0;
    Incarnation incarnation = Incarnation::any;
    std::size_t accounts = kMaxAccounts;
  };

  /// Read by every send and rarely written.
  struct alignas(2 * kCacheLine) Signals {
    /// Raised after an account's failure or `closed` is set, so senders need not look at those.
    std::atomic<std::uint32_t> alarms;
    /// Some thread has asked for a reply, so closing must go on receiving for a while.
    std::atomic<bool> awaits_replies;
    std::atomic<bool> closed;
    /// The next send must rouse the engine.
    std::atomic<bool> engine_asleep;
    /// Set by the client itself: its daemon has gone.
    std::atomic<bool> orphaned;
    /// Peers are being held back until the application reads.
    std::atomic<bool> must_poll;
    /// Reports are waiting for room in the ring.
    std::atomic<bool> backlog;
    /// The last failure that `poll` has passed, and the last that it gave to a handler.
    std::atomic<FailureId> seen;
    std::atomic<FailureId> handled;
  };

  /// For a member of a group. Only the engine writes them.
  struct GroupSignals {
    [[nodiscard]] bool refuses(std::size_t size) const noexcept {
      return joined.load(std::memory_order_acquire) &&
             size > max_message.load(std::memory_order_relaxed);
    }
    std::atomic<std::uint64_t> max_message;
    std::atomic<std::uint32_t> barriers;
    std::atomic<bool> joined;
    std::atomic<Cause> ending;
  };

  enum class Sleep : std::uint32_t { awake, until_report, until_room, rung };

  struct alignas(2 * kCacheLine) Doorbell {
    /// A `Sleep`.
    std::atomic<std::uint32_t> sleep;
    std::atomic<std::uint32_t> polls;
  };

  /// With a `file` of `file_size`, the daemon and its client each have one on the same memory.
  Channel(const Facts& facts, std::shared_ptr<Arena> arena, const Descriptor& file = {})
      : facts_{facts}, memory_{file}, arena_{std::move(arena)} {}
  [[nodiscard]] static constexpr std::size_t file_size() noexcept { return sizeof(Shared); }

  /// In the daemon, a file waits here until its client is given it.
  void keep_file(Descriptor file) noexcept { file_ = std::move(file); }
  [[nodiscard]] Descriptor take_file() noexcept { return std::move(file_); }

  void refuse_sends() const noexcept {
    signals().closed.store(true, std::memory_order_relaxed);
    signals().alarms.fetch_add(1, std::memory_order_release);
  }
  /// For the client, once: its end of the doorbell, which stays open as long as this.
  [[nodiscard]] int keep_doorbell(Descriptor socket) noexcept {
    doorbell_socket_ = std::move(socket);
    doorbell_fd_.store(doorbell_socket_.get());
    return doorbell_socket_.get();
  }
  /// In a client whose daemon has gone. Any thread may call it.
  void orphan() const noexcept;
  [[nodiscard]] bool is_orphan() const noexcept {
    return signals().orphaned.load(std::memory_order_acquire);
  }
  /// In a client's forked child.
  void disown() noexcept;

  [[nodiscard]] const Facts& facts() const noexcept { return facts_; }
  [[nodiscard]] Signals& signals() const noexcept { return memory_->signals; }
  [[nodiscard]] GroupSignals& group_signals() const noexcept { return memory_->group_signals; }
  [[nodiscard]] Doorbell& doorbell() const noexcept { return memory_->doorbell; }
  [[nodiscard]] RingMemory& reports() const noexcept { return memory_->reports; }
  [[nodiscard]] Arena& arena() const noexcept { return *arena_; }

  [[nodiscard]] std::span<const std::unique_ptr<Outbox>> outboxes() const noexcept {
    return outboxes_;
  }
  [[nodiscard]] Outbox& outbox(std::size_t index) const noexcept { return *outboxes_[index]; }
  /// For the engine, within a `Control` request.
  Outbox& add_outbox(std::uint32_t id, const Descriptor& file = {}) {
    return *outboxes_.emplace_back(std::make_unique<Outbox>(id, file));
  }

 private:
  struct Shared {
    Signals signals;
    GroupSignals group_signals;
    Doorbell doorbell;
    RingMemory reports;
  };

  Facts facts_;
  Staggered<Shared> memory_;
  Descriptor file_;
  Descriptor doorbell_socket_;
  std::atomic<int> doorbell_fd_ = -1;
  std::shared_ptr<Arena> arena_;
  std::vector<std::unique_ptr<Outbox>> outboxes_;
};

}  // namespace pollux::channel
