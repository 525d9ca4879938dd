#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/failure_id.hpp"
#include "base/hash_index.hpp"
#include "base/intrusive.hpp"
#include "base/slab.hpp"
#include "base/time.hpp"
#include "net/interface.hpp"
#include "transport/path_size.hpp"
#include "transport/secrets.hpp"
#include "transport/wire.hpp"

namespace pollux::transport {

class FlowSender;
class Mailbox;
class Receiver;
class Sender;

inline constexpr std::size_t kMaxPeers = std::size_t{1} << 20U;
/// Messages being put together: for each peer, one that waits for a repair and the next.
inline constexpr std::size_t kMaxLandings = 2 * kMaxPeers;

/// A flow with nothing to do gives back its windows and timers after this long.
inline constexpr Duration kLinger = std::chrono::milliseconds{100};
/// Its sender stops using it after this long, well before its receiver forgets it.
inline constexpr Duration kSenderRetirement = std::chrono::seconds{10};
inline constexpr Duration kRetirement = std::chrono::seconds{30};
static_assert(kSenderRetirement < kRetirement && kCookieLifetime < kRetirement);

/// What lasts of our flow to a peer while it is idle.
struct OutboundSession {
  /// Ends the flow, and remembers for a while that there was one.
  void close() noexcept { token = Token::none; }

  Token token = Token::none;
  Seq next = kFirstSeq;
  /// Stays set after `close`, until a failure has been reported.
  Incarnation acceptor = Incarnation::any;
  std::uint16_t frame_payload = 0;
  std::uint64_t max_message = 0;
  Instant last_sent;
};

/// The same of a peer's flow to us.
struct InboundSession {
  Token token = Token::none;
  Seq next = kFirstSeq;
  Incarnation opener = Incarnation::any;
  std::uint16_t frame_payload = 0;
  bool ordered = false;
  /// This incarnation has sent data, so the next is announced with `peer_reset`.
  bool used = false;
  /// Of the latest cookie accepted. It outlasts the flow, to keep older ones out.
  Instant issued;
};

/// What one endpoint knows of one address. It is all that an idle peer costs.
struct PeerRecord : Pinned {
  PeerRecord(Mailbox& owner, const net::Route& way) noexcept
      : key{key_of(way)}, mailbox{owner}, route{way} {}

  [[nodiscard]] static std::uint64_t key_of(const net::Route& route) noexcept {
    return std::uint64_t{route.local_port} << 48U | route.address().bits();
  }

  /// A sound frame shows the way back better than any cache.
  void learn(const net::Route& way) noexcept {
    route.mac = way.mac;
    resolved = true;
  }

  std::uint64_t key;
  PeerRecord* next_in_bucket = nullptr;
  Mailbox& mailbox;
  net::Route route;
  bool resolved = false;
  /// The active parts, each null while it has nothing to do.
  Receiver* receiver = nullptr;
  FlowSender* flow_sender = nullptr;
  /// For the modes without a handshake.
  Sender* plain_sender = nullptr;
  Failure failure;
  InboundSession inbound;
  OutboundSession outbound;
  PathSize path;
  Instant idle_since;
  ListHook idle;
  ListHook of_mailbox;
};

static_assert(sizeof(PeerRecord) <= 256 - sizeof(void*), "with its place in the index");

/// An engine's peer records, and their retirement.
class PeerTable : Pinned {
 public:
  PeerTable(std::uint64_t seed, Tally& tally) : index_{17, seed}, tally_{tally} {}

  [[nodiscard]] PeerRecord* find(const net::Route& route) const noexcept {
    const std::uint64_t key = PeerRecord::key_of(route);
    if (latest_ == nullptr || latest_->key != key) latest_ = index_.find(key);
    return latest_;
  }
  [[nodiscard]] const PeerRecord* guess(std::uint64_t key) const noexcept {
    return index_.guess(key);
  }
  /// Null past `kMaxPeers`.
  [[nodiscard]] PeerRecord* find_or_add(Mailbox& mailbox, const net::Route& route) noexcept {
    PeerRecord* const peer = find(route);
    return peer != nullptr ? peer : add(mailbox, route);
  }

  /// One of the peer's active parts has gone. This may destroy the record.
  void rest(PeerRecord& peer, Instant now) noexcept;
  void destroy(PeerRecord& peer) noexcept;

  [[nodiscard]] Instant next_retirement() const noexcept {
    return idle_.empty() ? kNever : idle_.front().idle_since + kRetirement;
  }
  /// Says whether there were any to retire.
  bool retire(Instant now) noexcept;

 private:
  [[nodiscard]] PeerRecord* add(Mailbox& mailbox, const net::Route& route) noexcept;

  /// Frames come in runs, and a reply follows its request.
  mutable PeerRecord* latest_ = nullptr;
  HashIndex<PeerRecord> index_;
  Slab<PeerRecord> records_{kMaxPeers};
  /// Oldest first, so only the front needs a look.
  List<PeerRecord, &PeerRecord::idle> idle_;
  Tally& tally_;
};

}  // namespace pollux::transport
