#pragma once

#include <cstdint>
#include <deque>
#include <iostream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include <pollux/pollux.hpp>

#include "base/time.hpp"
#include "tests/sim/random/area.hpp"

namespace pollux::sim::randomized {

/// Orders all that applications do and see, also within one instant.
using Tick = std::uint64_t;

inline constexpr std::size_t kLargeMessage = std::size_t{400} << 10U;
inline constexpr std::size_t kLargestMessage = std::size_t{3} << 20U;
/// Operations' tags start here, above those of sends.
inline constexpr std::uint64_t kFirstOperation = std::uint64_t{1} << 32U;

struct Life;

struct Receipt {
  const Life* by;
  Tick tick;
};

/// A message that `try_send` or one of its kin has taken.
struct Send {
  /// Counts from 1. It is the tag, if there is one, and it decides the bytes.
  std::uint32_t id = 0;
  const Life* from = nullptr;
  /// Which of the endpoint's rings it went through.
  unsigned lane = 0;
  Peer to;
  std::size_t size = 0;
  SendOptions options;
  Instant at;
  Tick tick = 0;
  std::vector<Receipt> receipts;
  /// Only a send with a tag can be matched with its event.
  std::optional<Event> ending;
  Tick ended = 0;
};

/// A put, a get or a fetch_add that has been taken.
struct Operation {
  enum class Kind : std::uint8_t { put, get, fetch_add };

  std::uint64_t tag = 0;
  Kind kind = Kind::put;
  const Life* from = nullptr;
  const Life* target = nullptr;
  const Area* local = nullptr;
  const Area* remote = nullptr;
  std::size_t size = 0;
  /// Why the target should refuse it.
  Cause flaw = Cause::none;
  bool notice = false;
  int notices = 0;
  std::optional<Event> ending;
  /// What a get's region held at its ending.
  std::string filled;
};

/// A message or an event, as an application saw it.
struct Sighting {
  const Send* message = nullptr;
  Event event;
  Tick tick = 0;
  /// It came about between these two.
  Instant after;
  Instant at;
};

/// One endpoint, from its opening to its end.
struct Life {
  enum class End : std::uint8_t {
    none,
    /// Closed with handlers, which were given everything.
    drained,
    /// Closed without: what was unread is gone.
    closed,
    killed,
  };

  Address address;
  EndpointOptions options;
  /// Without an event handler, it learns of failures from later sends and from `close`.
  bool handles_events = true;
  /// Known once one of its messages has arrived.
  Incarnation incarnation = Incarnation::any;
  Instant opened_at;
  Instant ending_from = kNever;
  Instant ended_at = kNever;
  End end = End::none;
  /// What `close` returned.
  Status untold = Status::ok;
  std::vector<Sighting> sightings;
  /// When a send to each address returned `peer_failed`.
  std::multimap<Address, Tick> refusals;
};

/// A time in which a host could not be reached. `Ipv4::any` stands for all of them.
struct Outage {
  Ipv4 host;
  Instant from;
  Instant until = kNever;
  bool paused = false;
  bool killed = false;
};

/// All that happened in one run, as far as applications can know it, and what was wrong with it.
class History {
 public:
  History(const Clock& clock, bool traces) : clock_{clock}, traces_{traces} {}

  [[nodiscard]] Instant now() const { return clock_.now(); }
  [[nodiscard]] bool traces() const { return traces_; }
  [[nodiscard]] Tick tick() { return ++tick_; }

  /// The next send, with about `size` bytes. A few bytes can tell only so many messages apart.
  [[nodiscard]] Send draft(const Life& from, const Peer& to, std::size_t size);
  void add(Send send);
  /// Null, and a fault, if nobody sent these bytes.
  const Send* add(Life& reader, const Message& message, Instant after);
  void add(Life& reader, const Event& event, Instant after);

  [[nodiscard]] const Life* life_of(const Peer& peer) const;

  template <class... Parts>
  void trace(const Parts&... parts) const {
    if (traces_) std::cout << line(parts...) << '\n';
  }
  /// Notes a broken promise.
  template <class... Parts>
  void fault(const Parts&... parts) {
    faults.push_back(line(parts...));
    trace("FAULT: ", parts...);
  }

  std::deque<Life> lives;
  /// By id, as a burst's drafts take theirs before any is sent.
  std::map<std::uint32_t, Send> sends;
  std::map<std::uint64_t, Operation> operations;
  std::deque<Area> areas;
  std::deque<Outage> outages;
  Duration peer_timeout{};
  /// Whether the network has made copies of frames.
  bool duplicates = false;
  /// Whether it has harmed so many that flows may have slowed to a crawl.
  bool heavy_loss = false;
  std::vector<std::string> faults;

 private:
  /// The two ends, the size and the first bytes.
  using Fingerprint = std::tuple<Address, Address, std::size_t, std::uint32_t>;

  template <class... Parts>
  [[nodiscard]] std::string line(const Parts&... parts) const {
    std::ostringstream text;
    ((text << (now() - start_).count() << " ns: ") << ... << parts);
    return text.str();
  }

  const Clock& clock_;
  Instant start_ = clock_.now();
  bool traces_;
  Tick tick_ = 0;
  std::uint32_t drafts_ = 0;
  std::map<Fingerprint, std::uint32_t> ids_;
};

/// A message's bytes, which last as long as the program.
[[nodiscard]] Bytes bytes_of(const Send& send);

std::ostream& operator<<(std::ostream& out, const Life& life);
std::ostream& operator<<(std::ostream& out, const Send& send);

}  // namespace pollux::sim::randomized
