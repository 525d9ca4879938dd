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
#include "transport/prober.hpp"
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

/// What the first frame of a message says.
struct Offer {
  std::size_t size = 0;
  std::uint32_t frames = 0;
  Seq first;
  /// Null for an application's message.
  const RemoteHead* remote = nullptr;
};

/// Where a message is put together. With neither `memory` nor `packets`, its bytes are dropped.
struct Landing {
  std::byte* memory = nullptr;
  /// One of each for each frame, to keep the frames instead.
  pmd::Packet* packets = nullptr;
  Bytes* pieces = nullptr;
  std::size_t size = 0;
  std::size_t missing = 0;
  /// Its sender takes turns with others: see `Mailbox::grant`.
  bool scheduled = false;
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

  /// A frame is about to come: this much of the object is fetched, and then `warm` called.
  static constexpr std::size_t kWarmBytes = 768;
  virtual void warm() const noexcept {}

  /// False if there is no room. It may take the packet.
  [[nodiscard]] virtual bool deliver(const Delivery& delivery, pmd::Packet& packet) noexcept = 0;

  /// Null while there is no room. Each landing ends in `complete` or `abandon`.
  [[nodiscard]] virtual Landing* begin(PeerRecord& peer, const Offer& offer) noexcept = 0;
  virtual void complete(PeerRecord& peer, Landing& landing) noexcept = 0;
  virtual void abandon(Landing& landing) noexcept = 0;
  /// The most frames that a scheduled landing's sender may have on their way. If that is fewer than
  /// a whole window, `receiver` is woken when it grows.
  [[nodiscard]] virtual std::uint32_t grant(Landing& landing, Task& receiver) noexcept = 0;

  /// These keep their place among the messages.
  virtual void notify(const Event& event) noexcept = 0;
  virtual void expect(const Receipt& receipt) noexcept = 0;

  /// Takes over a parcel whose sends have ended. `window_bytes` is what its flow keeps in flight.
  virtual void end(Parcel& parcel, std::size_t window_bytes) noexcept = 0;

  [[nodiscard]] FailureId next_failure() noexcept { return failures_ = successor(failures_); }

  const EndpointOptions options;
  const Incarnation incarnation;
  bool receiving = true;
  bool accepts_peers = true;
  /// If set, how many more peer records it may have, together with others.
  std::size_t* peers_left = nullptr;
  /// The longest gap between its probes.
  Duration watch_pace = kLongestProbeInterval;
  ReceiveBudget budget;
  /// Receivers that have run out of room. Wake them when there is more.
  WaitingTasks starved;
  List<PeerRecord, &PeerRecord::of_mailbox> peers;

 private:
  FailureId failures_ = FailureId::none;
};

}  // namespace pollux::transport
