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

namespace pollux::channel {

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
    /// Peers are being held back until the application reads.
    std::atomic<bool> must_poll;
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

  Channel(const Facts& facts, std::shared_ptr<Arena> arena)
      : facts_{facts}, arena_{std::move(arena)} {}

  [[nodiscard]] const Facts& facts() const noexcept { return facts_; }
  [[nodiscard]] Signals& signals() const noexcept { return memory_.as<Shared>()->signals; }
  [[nodiscard]] GroupSignals& group_signals() const noexcept {
    return memory_.as<Shared>()->group_signals;
  }
  [[nodiscard]] RingMemory& reports() const noexcept { return memory_.as<Shared>()->reports; }
  [[nodiscard]] Arena& arena() const noexcept { return *arena_; }

  [[nodiscard]] std::span<const std::unique_ptr<Outbox>> outboxes() const noexcept {
    return outboxes_;
  }
  [[nodiscard]] Outbox& outbox(std::size_t index) const noexcept { return *outboxes_[index]; }
  /// For the engine, within a `Control` request.
  Outbox& add_outbox(std::uint32_t id) {
    return *outboxes_.emplace_back(std::make_unique<Outbox>(id));
  }

 private:
  struct Shared {
    Signals signals;
    GroupSignals group_signals;
    RingMemory reports;
  };

  Facts facts_;
  Mapping memory_{sizeof(Shared)};
  std::shared_ptr<Arena> arena_;
  std::vector<std::unique_ptr<Outbox>> outboxes_;
};

}  // namespace pollux::channel
