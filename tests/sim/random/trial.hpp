#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tests/sim/random/actor.hpp"
#include "tests/sim/random/groups/society.hpp"

namespace pollux::sim::randomized {

inline constexpr Duration kLatestFrame = std::chrono::seconds{45};

/// A port of a host, which one actor after another takes.
struct Seat {
  [[nodiscard]] Address address() const { return {host->address(), port}; }

  Host* host;
  std::uint16_t port;
  std::unique_ptr<Actor> actor;
};

/// One run of the randomized simulation: a cluster drawn from a seed, moves drawn from the table in
/// moves.cpp, and then a calm in which everything must come to rest.
class Trial : Pinned {
 public:
  Trial(Seed seed, bool with_groups, bool traces);

  /// Returns the promises that were broken.
  [[nodiscard]] std::vector<std::string> run();

  /// Does nothing if the seat is taken or its host is not running.
  void open(Seat& seat);
  static void end(Seat& seat, Life::End how, Duration timeout);
  void restart(Host& host);
  /// Mostly too short for anyone to give up, and otherwise about that long or far longer.
  [[nodiscard]] Duration draw_outage();
  /// `action` runs in the midst of whatever else is going on, so it must not block.
  void after(Duration delay, std::function<void()> action);

  const bool has_groups;
  Dice dice;
  World world;
  History history;
  std::vector<Seat> seats;
  groups::Society society{world, history, dice};
  /// The first small frames that passed, for replays.
  std::vector<Frame> recording;

 private:
  void add_host();
  void heal();
  void check_addresses_work();
  void check_at_rest();

  std::vector<std::shared_ptr<void>> mappings_;
  std::deque<Alarm> alarms_;
  std::size_t path_mtu_ = UINT16_MAX;
  Filter recorder_;
};

/// Makes some moves: what applications do, and what befalls them.
void play(Trial& trial);

}  // namespace pollux::sim::randomized
