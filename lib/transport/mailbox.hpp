#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <pollux/event.hpp>
#include <pollux/options.hpp>

#include "base/failure_id.hpp"
#include "base/intrusive.hpp"
#include "pmd-glue/packet.hpp"
#include "transport/parcel.hpp"
#include "transport/peer_table.hpp"
#include "transport/receive_budget.hpp"
#include "transport/scheduler.hpp"

namespace pollux::transport {

/// Whole messages that lie in one frame.
struct Delivery {
  Peer from;
  Bytes packed;
  std::uint32_t messages = 0;
  /// The frame has been acknowledged already, so it cannot be refused.
  bool forced = false;
};

/// Where a message of several frames is put together.
struct Landing {
  std::span<std::byte> block;
  std::size_t size = 0;
  ReceiveBudget::Room room = ReceiveBudget::Room::none;
};

/// Asks to be told when the application has taken all that was delivered before it.
struct Receipt {
  Address from;
  Token token = Token::none;
  Seq below;
};

/// An endpoint, as the transport sees it.
class Mailbox : Pinned {
 public:
  Mailbox(const EndpointOptions& chosen, Incarnation own, PortReserve& reserve) noexcept
      : options{chosen}, incarnation{own}, budget{chosen.receive_budget, reserve} {}
  virtual ~Mailbox() = default;

  /// False if there is no room. It may take the packet.
  [[nodiscard]] virtual bool deliver(const Delivery& delivery, pmd::Packet& packet) noexcept = 0;

  /// Each landing ends in `complete` or `abandon`.
  [[nodiscard]] virtual std::optional<Landing> reserve(std::size_t size) noexcept = 0;
  virtual void complete(const Peer& from, const Landing& landing) noexcept = 0;
  virtual void abandon(const Landing& landing) noexcept = 0;

  /// These keep their place among the messages.
  virtual void notify(const Event& event) noexcept = 0;
  virtual void expect(const Receipt& receipt) noexcept = 0;

  /// Takes over a parcel whose sends have ended. `window_bytes` is what its flow keeps in flight.
  virtual void end(Parcel& parcel, std::size_t window_bytes) noexcept = 0;

  [[nodiscard]] FailureId next_failure() noexcept { return failures_ = successor(failures_); }

  const EndpointOptions options;
  const Incarnation incarnation;
  bool receiving = true;
  ReceiveBudget budget;
  /// Receivers that have run out of room. Wake them when there is more.
  WaitingTasks starved;
  List<PeerRecord, &PeerRecord::of_mailbox> peers;

 private:
  FailureId failures_ = FailureId::none;
};

}  // namespace pollux::transport
