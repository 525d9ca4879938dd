#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tests/sim/random/history.hpp"

namespace pollux::sim::randomized::groups {

inline constexpr Tick kNoTick = UINT64_MAX;

/// A name at an owner's address, which one group after another takes.
struct Charter {
  std::string name;
  Ipv4 owner;
  GroupSettings settings;
};

/// A message that a group has taken. Its place among its sender's is its number.
struct Cast {
  std::size_t size = 0;
  bool notify = false;
  std::optional<Status> ending;
  Tick ended = kNoTick;
  bool was_received = false;
};

/// What one member knows of another.
struct Acquaintance {
  Tick joined = kNoTick;
  Tick left = kNoTick;
  /// The first of our own messages that the other must get.
  std::optional<std::uint64_t> owed_from;

  /// The other's messages from `first` up to `next` have come, or have been announced as missed.
  std::optional<std::uint64_t> first;
  std::uint64_t next = 0;
  /// And so have all later ones.
  bool in_gap = false;

  [[nodiscard]] bool accounts_for(std::uint64_t number) const {
    return first && *first <= number && (number < next || in_gap);
  }
};

struct Tenure;

struct Delivery {
  const Tenure* from;
  std::uint64_t number;
  Tick tick;
};

struct Notice {
  Event event;
  const Tenure* about;
  Instant at;
};

/// One member's stay in one barrier.
struct Passage {
  Tick entered = 0;
  /// How many messages it had sent by then.
  std::uint64_t sent = 0;
  Tick passed = kNoTick;
  /// When it next found its queue empty.
  Tick drained = kNoTick;
};

/// One membership, from asking to join until its end, as its application saw it.
struct Tenure {
  /// It is in its group still, or believes so.
  [[nodiscard]] bool stays() const { return quit_at == kNever && !ending; }
  [[nodiscard]] Ipv4 host() const { return self.address().host; }
  [[nodiscard]] const Acquaintance& view_of(const Tenure& other) const;
  [[nodiscard]] Bytes bytes(std::uint64_t number, std::size_t size) const;

  /// Its place among all tenures.
  std::uint32_t id = 0;
  const Charter* charter = nullptr;
  Peer self;
  MemberOptions options;
  /// Tells the charter's groups apart. Null until it has been admitted.
  const Tenure* creator = nullptr;
  Instant started_at;
  /// When it began to leave, or was killed.
  Instant quit_at = kNever;
  Tick quit = kNoTick;
  std::optional<Cause> ending;
  /// How long it has been kept from reading, in all.
  Duration rested{};

  std::vector<Cast> casts;
  std::vector<Delivery> deliveries;
  /// The events that need a reason.
  std::vector<Notice> notices;
  std::vector<Passage> passages;
  /// By id, itself among them.
  std::map<std::uint32_t, Acquaintance> others;
};

/// All tenures of a run. It checks at once what a single member can know to be wrong.
class Roll {
 public:
  explicit Roll(History& run) : history{run} {}

  [[nodiscard]] Tenure& open(const Charter& charter, const Peer& self,
                             const MemberOptions& options);
  void add(Tenure& reader, const GroupMessage& message);
  void add(Tenure& reader, const Event& event);

  History& history;
  std::deque<Tenure> tenures;

 private:
  void add_ending(Tenure& sender, const Event& event);
  [[nodiscard]] bool add_news(Tenure& reader, const Tenure& subject, const Event& event);

  std::unordered_map<Peer, Tenure*> by_peer_;
};

std::ostream& operator<<(std::ostream& out, const Tenure& tenure);

}  // namespace pollux::sim::randomized::groups
