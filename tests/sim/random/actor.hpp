#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "tests/sim/model/world.hpp"
#include "tests/sim/random/dice.hpp"
#include "tests/sim/random/history.hpp"

namespace pollux::sim::randomized {

/// An application with one endpoint. It reads by itself, answers some of what it reads, and writes
/// all that it does and sees into the history.
class Actor : Pinned {
 public:
  Actor(Host& host, const EndpointOptions& options, History& history, Dice& dice);

  [[nodiscard]] const Life& life() const { return life_; }
  [[nodiscard]] Endpoint& endpoint() { return endpoint_; }
  /// Incarnations that it has heard from, some of which may be gone.
  [[nodiscard]] const std::vector<Peer>& acquaintances() const { return acquaintances_; }

  [[nodiscard]] std::size_t draw_size(std::size_t most);
  /// By any of the calls that never wait. Returns the send, if it was taken.
  const Send* try_send(const Peer& to, std::size_t size);
  const Send* try_send(const Peer& to, std::size_t size, SendOptions options);
  void send_and_wait(const Peer& to, std::size_t size, Duration timeout);
  void send_burst(const Peer& to, std::size_t count, std::size_t largest);
  void post(std::size_t size);
  /// A region that lasts until `close_area` picks it, or the actor ends.
  const Area& add_area(Bytes content, Rights rights);
  /// One of the newest. It may block.
  void close_area();
  void watch(const Peer& peer);
  void unwatch(const Peer& peer);

  /// It reads nothing before `from`, and then a few messages in each `interval`, or all at once.
  void pace_reading(Instant from, Duration interval);
  /// From now on it reads at once and answers nothing.
  void calm_down();
  /// For when all has been calm for long: nothing may be owed to it. Ends its watches.
  void check_settled();

  /// `how` is `killed` only once its host has been.
  void end(Life::End how, Duration timeout);

 private:
  [[nodiscard]] SendOptions draw_options();
  [[nodiscard]] Send draft(const Peer& to, std::size_t size, SendOptions options);
  [[nodiscard]] Sender& sender_of(const Send& send);
  [[nodiscard]] Status try_send_slices(const Send& send);
  const Send* record(Send send, Status status);
  void read();
  void on_message(const Message& message);
  void on_event(const Event& event);

  Host& host_;
  History& history_;
  Dice& dice_;
  Endpoint endpoint_;
  Sender second_lane_ = endpoint_.sender();
  Life& life_;
  std::optional<Application> application_;

  Instant reads_from_;
  Duration read_interval_{};
  /// When it last found nothing to read.
  Instant caught_up_at_;
  int answers_left_ = 20;
  std::vector<Peer> acquaintances_;
  std::vector<std::pair<const Send*, Buffer>> kept_;
  std::vector<Area*> areas_;
  /// Those that a `writable` event is owed for.
  std::set<Address> blocked_;
  std::map<Address, Peer> watched_;
};

}  // namespace pollux::sim::randomized
