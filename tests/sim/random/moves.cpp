// What can happen in a trial. A new kind of operation is a function here and a line in `kMoves`.

#include <array>

#include "tests/sim/random/groups/moves.hpp"
#include "tests/sim/random/operations.hpp"
#include "tests/sim/random/trial.hpp"

namespace pollux::sim::randomized {
namespace {

using namespace std::chrono_literals;

constexpr int kMovesPerTrial = 30;

/// A move's seat has an actor, whose host is running.
struct Move {
  unsigned weight;
  void (*make)(Trial&, Seat&);
};

Peer draw_peer(Trial& trial, const Seat& seat) {
  const std::vector<Peer>& known = seat.actor->acquaintances();
  if (!known.empty() && trial.dice.chance(0.3)) return trial.dice.among(known);
  // Much of the traffic meets at one seat.
  return Peer{(trial.dice.chance(0.4) ? trial.seats[0] : trial.dice.among(trial.seats)).address()};
}

void send_few(Trial& trial, Seat& seat) {
  const Peer to = draw_peer(trial, seat);
  for (std::uint64_t count = 1 + trial.dice.up_to(8); count > 0; --count) {
    seat.actor->try_send(to, seat.actor->draw_size(8192));
  }
}

void send_large(Trial& trial, Seat& seat) {
  std::size_t most = trial.dice.chance(0.15) ? kLargeMessage : 40'000;
  if (trial.dice.chance(0.02)) most = kLargestMessage - 1024;
  const std::size_t size = trial.dice.below(most);
  seat.actor->try_send(draw_peer(trial, seat), size);
}

void send_burst(Trial& trial, Seat& seat) {
  const Peer to = draw_peer(trial, seat);
  const auto largest = trial.dice.one_of<std::size_t>({64, 500, 3000});
  seat.actor->send_burst(to, 1 + trial.dice.below(40), largest);
}

void flood(Trial& trial, Seat& seat) {
  const Peer to = draw_peer(trial, seat);
  const auto size = trial.dice.one_of<std::size_t>({200, 500, 1400, 5000});
  for (std::uint64_t count = trial.dice.below(100); count > 0; --count) {
    if (seat.actor->try_send(to, size) != nullptr) continue;
    seat.actor->send_and_wait(to, size, trial.dice.up_to(1s));
    return;
  }
}

void post(Trial& trial, Seat& seat) {
  seat.actor->post(trial.dice.below(kLargeMessage / trial.dice.one_of({1U, 20U})));
}

void close_region(Trial& /*trial*/, Seat& seat) { seat.actor->close_area(); }

void use_remote_memory(Trial& trial, Seat& seat) {
  Seat& target = trial.dice.among(trial.seats);
  if (!target.actor || target.host->paused() || !seat.actor->life().handles_events) return;
  for (std::uint64_t count = 1 + trial.dice.up_to(4); count > 0; --count) {
    operate(*seat.actor, *target.actor, trial.history, trial.dice);
  }
  if (!trial.dice.chance(0.4)) return;
  trial.world.run_for(trial.dice.up_to(500us));
  close_region(trial, *trial.dice.one_of({&seat, &target}));
}

void watch(Trial& trial, Seat& seat) { seat.actor->watch(draw_peer(trial, seat)); }

void unwatch(Trial& trial, Seat& seat) { seat.actor->unwatch(draw_peer(trial, seat)); }

void pace_reading(Trial& trial, Seat& seat) {
  const Duration rest = trial.draw_outage();
  const Duration interval = trial.dice.chance(0.5) ? trial.dice.up_to(10ms) : Duration{};
  seat.actor->pace_reading(trial.world.now() + rest, interval);
}

void close(Trial& trial, Seat& seat) {
  const Life::End how = trial.dice.one_of({Life::End::drained, Life::End::closed});
  Trial::end(seat, how, trial.dice.up_to(4s));
  trial.after(1ns + trial.draw_outage(), [&] { trial.open(seat); });
}

void kill(Trial& trial, Seat& seat) {
  Host& host = *seat.host;
  host.kill();
  trial.history.outages.push_back(
      {.host = host.address(), .from = trial.world.now(), .killed = true});
  trial.society.on_killed(host);
  const Duration down = 1ns + trial.draw_outage();
  trial.after(down, [&] { trial.restart(host); });
  for (Seat& other : trial.seats) {
    if (other.host != &host) continue;
    Trial::end(other, Life::End::killed, {});
    trial.after(down + trial.dice.up_to(1ms), [&] { trial.open(other); });
  }
}

/// Notes an outage that starts now, and returns its length.
Duration begin_outage(Trial& trial, const char* what, Ipv4 host, bool paused) {
  const Duration length = trial.draw_outage();
  trial.history.trace(to_string(host), what, " for ", length.count(), " ns");
  trial.history.outages.push_back({host, trial.world.now(), trial.world.now() + length, paused});
  return length;
}

void pause(Trial& trial, Seat& seat) {
  Host& host = *seat.host;
  host.pause();
  trial.after(begin_outage(trial, " pauses", host.address(), true), [&] { host.resume(); });
}

void stall(Trial& trial, Seat& seat) {
  const Duration length = trial.dice.up_to(trial.history.peer_timeout / 8);
  const Ipv4 host = seat.host->address();
  trial.history.trace(to_string(host), "'s NIC stalls for ", length.count(), " ns");
  trial.history.outages.push_back({host, trial.world.now(), trial.world.now() + length});
  seat.host->nic().stall_for(length);
}

void partition(Trial& trial, Seat& seat) {
  Host& host = *seat.host;
  trial.world.partition({&host});
  trial.after(begin_outage(trial, " is cut off", host.address(), false),
              [&] { host.nic().switch_port().side = 0; });
}

void lose_everything(Trial& trial, Seat& /*seat*/) {
  trial.world.faults().drop_all_for(begin_outage(trial, ": nothing passes", Ipv4::any, false));
}

void change_weather(Trial& trial, Seat& /*seat*/) {
  const auto rate = [&] { return trial.dice.one_of({0.0, 0.0, 0.01, 0.05, 0.2}); };
  // A frame may be late enough to outlive its flow, its cookie, or the record of its peer.
  const FaultRates rates{rate(), rate(), rate(), rate() / 4,
                         trial.dice.one_of<Duration>({20us, 20us, 1ms, 100ms, 5s, kLatestFrame})};
  trial.history.trace("drop ", rates.drop, ", duplicate ", rates.duplicate, ", reorder ",
                      rates.reorder, " by ", rates.reorder_delay.count(), " ns, corrupt ",
                      rates.corrupt);
  trial.history.duplicates |= rates.duplicate > 0;
  trial.history.heavy_loss |= rates.drop + rates.reorder + rates.corrupt > 0.1;
  trial.world.faults().set_rates(rates);
}

void replay(Trial& trial, Seat& /*seat*/) {
  if (trial.recording.empty()) return;
  const std::size_t first = trial.dice.below(trial.recording.size());
  const std::size_t count = std::min(trial.recording.size() - first, trial.dice.up_to(200));
  trial.history.trace(count, " frames are replayed");
  trial.history.duplicates = true;
  for (const Frame& frame : std::span{trial.recording}.subspan(first, count))
    trial.world.network().inject(frame);
}

/// Until flows give back their windows, their senders retire them, or their records go.
void idle(Trial& trial, Seat& /*seat*/) {
  const auto time = trial.dice.one_of<Duration>({100ms, 200ms, 2s, 10s, 20s, 30s});
  trial.world.run_for(time + trial.dice.up_to(200ms));
}

constexpr std::array kMoves{
    Move{24, send_few},
    Move{6, send_large},
    Move{6, send_burst},
    Move{3, flood},
    Move{2, watch},
    Move{1, unwatch},
    Move{4, pace_reading},
    Move{4, close},
    Move{2, kill},
    Move{2, pause},
    Move{2, partition},
    Move{1, lose_everything},
    Move{2, idle},
    Move{2, change_weather},
    Move{3, replay},
    Move{2, post},
    Move{10, use_remote_memory},
    Move{4, close_region},
    Move{2, stall},
};

}  // namespace

void play(Trial& trial) {
  // Each trial leaves some kinds out, so that the others come thicker.
  std::vector<Move> deck{kMoves.front()};
  for (const Move& move : kMoves) {
    if (trial.dice.chance(0.7)) deck.insert(deck.end(), move.weight, move);
  }
  change_weather(trial, trial.seats.front());
  if (trial.has_groups) groups::found(trial);
  for (int count = 0; count < kMovesPerTrial; ++count) {
    if (trial.has_groups) groups::play(trial);
    Seat& seat = trial.dice.among(trial.seats);
    trial.open(seat);
    const Instant start = trial.world.now();
    if (seat.actor && !seat.host->paused()) trial.dice.among(deck).make(trial, seat);
    trial.society.on_blocked(*seat.host, trial.world.now() - start);
    trial.world.run_for(trial.dice.up_to(trial.dice.one_of<Duration>({100us, 100us, 10ms, 1s})));
  }
}

}  // namespace pollux::sim::randomized
