#pragma once

#include <catch2/catch.hpp>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <pollux/pollux.hpp>

#include "tests/sim/model/world.hpp"

namespace pollux::sim {

using namespace std::chrono_literals;

inline constexpr std::uint16_t kPort = 7000;
inline constexpr std::size_t kLarge = std::size_t{64} << 10U;
inline constexpr Duration kPeerTimeout = HostOptions{}.peer_timeout;
inline constexpr FaultRates kFaultMix{
    .drop = 0.03, .duplicate = 0.02, .reorder = 0.05, .corrupt = 0.005};

/// For a story's first send, whose ending it waits for.
inline constexpr SendOptions kFirst{.tag = 1, .notify = true};

/// Messages are numbered from 1, and each is sent with its number as its tag.
using Number = std::uint64_t;
using Numbers = std::vector<Number>;

/// Bytes that all depend on `number`. From 4 bytes on, they also state it.
[[nodiscard]] std::string numbered(Number number, std::size_t size = 32);
/// 0 if any byte is wrong.
[[nodiscard]] Number number_of(std::string_view message);
[[nodiscard]] Numbers one_to(Number last);
[[nodiscard]] Numbers sorted(Numbers numbers);
[[nodiscard]] Numbers distinct(Numbers numbers);

/// For a call that moves its argument, which `REQUIRE` would name twice.
inline void require_ok(Status status) { REQUIRE(to_string(status) == "ok"); }

/// Sends until the endpoint refuses, without letting time pass, and returns how many it took.
Number fill(Sender& sender, const Peer& peer, std::size_t size, Number first = 1);

/// An endpoint and a well-behaved application: it sends what it has been given as room appears,
/// and keeps all that arrives.
class Actor : Pinned {
 public:
  struct Batch {
    Number count = 1;
    std::size_t size = 32;
    bool notify = false;
    bool confirm = false;
  };

  explicit Actor(Host& home, const EndpointOptions& options = {.port = kPort});

  /// How others reach it.
  [[nodiscard]] Peer peer() const { return Peer{address_}; }

  void post(const Peer& to, std::string message, const SendOptions& options = {});
  /// Messages numbered on from the last batch.
  void post_batch(const Peer& to, const Batch& batch);

  /// Of the messages received, in order.
  [[nodiscard]] Numbers numbers() const;
  [[nodiscard]] std::vector<Event> events_of(Event::Kind kind) const;
  /// Of the sends that have ended, in order: all of them, or those with one status.
  [[nodiscard]] Numbers ended() const;
  [[nodiscard]] Numbers ended(Status status) const;

  /// These run the world, and fail the test if it does not get there.
  void await_messages(std::size_t count, Duration limit = 10s) const;
  void await_endings(std::size_t count, Duration limit = 10s) const;
  Event await_event(Event::Kind kind, Duration limit = 10s);

  /// Drains, and keeps what arrives meanwhile.
  Status close(Duration timeout = kCloseTimeout);

  Host& host;
  Endpoint endpoint;
  /// While false, it never polls.
  bool reading = true;
  std::function<void(const Message&)> on_message;
  std::function<void(const Event&)> on_event;
  std::vector<std::string> received;
  /// Who sent each of those.
  std::vector<Peer> senders;
  std::vector<Event> events;

 private:
  struct Posted {
    std::string message;
    SendOptions options;
  };
  struct Backlog {
    std::deque<Posted> messages;
    bool awaits_writable = false;
  };

  void step();
  void send(const Peer& to, Backlog& backlog);
  void take(const Message& message);
  void take(const Event& event);

  Address address_;
  std::map<Peer, Backlog> backlogs_;
  Number last_number_ = 0;
  std::size_t endings_ = 0;
  Application application_;
};

/// Checks that each of `sender`'s completed sends was delivered, and none that ended `not_sent`.
void check_endings_are_true(const Actor& sender, const Numbers& delivered);

/// A world whose seed is shown beside any failed assertion.
class Story : public World {
 public:
  explicit Story(const WorldOptions& options = {});

 private:
  Catch::ScopedMessage seed_;
};

struct PairOptions {
  WorldOptions world;
  HostOptions host;
  EndpointOptions alice;
  EndpointOptions bob;
};

/// Two hosts with an actor each, both on `kPort`.
struct Pair : Story {
  explicit Pair(const PairOptions& options = {});

  /// Has Alice send Bob one message, so that their flow is open, and forgets it.
  void introduce();

  Actor alice;
  Actor bob;
};

}  // namespace pollux::sim

template <>
struct Catch::StringMaker<pollux::Status> {
  static std::string convert(pollux::Status status) { return std::string{to_string(status)}; }
};

template <>
struct Catch::StringMaker<pollux::Cause> {
  static std::string convert(pollux::Cause cause) { return std::string{to_string(cause)}; }
};

template <>
struct Catch::StringMaker<pollux::Mode> {
  static std::string convert(pollux::Mode mode) { return std::string{to_string(mode)}; }
};

template <>
struct Catch::StringMaker<pollux::Event> {
  static std::string convert(const pollux::Event& event) { return to_string(event); }
};
