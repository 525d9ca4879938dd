#include "tests/sim/random/trial.hpp"

#include "engine/engine.hpp"
#include "tests/sim/random/promises.hpp"
#include "transport/peer_table.hpp"
#include "transport/wire.hpp"

namespace pollux::sim::randomized {
namespace {

using namespace std::chrono_literals;

/// Long enough for any backlog to clear, and for any death to be noticed.
constexpr Duration kCalm = 10s;
constexpr std::size_t kJumboRoom = 9216;
constexpr std::size_t kRecorded = 1000;
constexpr std::size_t kLargestRecorded = 256;

WorldOptions draw_world(Seed seed, Dice& dice) {
  // Every host has a pool of its own, so that none can starve another.
  return {.seed = seed,
          .network = {.queue_frames = dice.one_of<std::size_t>({16, 128, 1024}),
                      .mark_frames = dice.one_of<std::size_t>({8, kUnlimited})},
          .mbufs = 1,
          .frame_room = dice.chance(0.15) ? kJumboRoom : WorldOptions{}.frame_room};
}

/// A relay lends its NIC the frames that it has received. The EAL maps those for a real one.
std::span<std::byte> memory_of(pmd::Pool& pool) {
  std::vector<pmd::Packet> packets;
  while (pmd::Packet packet = pool.allocate()) packets.push_back(std::move(packet));
  const auto [first, last] = std::ranges::minmax_element(packets, {}, &pmd::Packet::data);
  return {first->data(), last->data() + pool.frame_room()};
}

void trace_frame(const History& history, const Frame& frame) {
  if (!frame.is_udp()) return history.trace("    ARP");
  const auto header = load<transport::Header>(frame.payload().data());
  history.trace(
      "    ", to_string(frame.source()), " > ", to_string(frame.destination()), " type ",
      static_cast<int>(header.type()), " flags ", int{header.flags}, " token ",
      static_cast<std::uint32_t>(header.token), " seq ", header.seq - transport::kFirstSeq, " ack ",
      static_cast<std::uint32_t>(header.ack_token), "/", header.ack - transport::kFirstSeq,
      " credit ", header.credit.value(), ", ", frame.payload().size(), " B");
}

}  // namespace

Trial::Trial(Seed seed, bool with_groups, bool traces)
    : has_groups{with_groups},
      dice{Seed{~static_cast<std::uint64_t>(seed)}},
      world{draw_world(seed, dice)},
      history{world.scheduler(), traces},
      recorder_{world.faults(), [this, traces](const Frame& frame) {
                  if (traces) trace_frame(history, frame);
                  if (frame.bytes.size() <= kLargestRecorded && recording.size() < kRecorded)
                    recording.push_back(frame);
                  return frame.bytes.size() > Frame::kIpOffset + path_mtu_ ? Verdict::drop
                                                                           : Verdict::pass;
                }} {
  history.peer_timeout = dice.one_of<Duration>({200ms, 2s});
  const int hosts = has_groups ? dice.one_of({2, 3, 4, 5, 8}) : dice.one_of({2, 2, 3, 4});
  for (int count = 0; count < hosts; ++count) add_host();
  for (Seat& seat : seats) {
    if (dice.chance(0.9)) open(seat);
  }
  if (dice.chance(0.15)) path_mtu_ = dice.one_of<std::size_t>({engine::kMinMtu, 1400, 1500});
  history.trace("the path's MTU is ", path_mtu_);
}

void Trial::add_host() {
  const HostOptions options{
      .progress = dice.one_of({Progress::dedicated, Progress::inlined}),
      .nic = {.cable = {dice.one_of<std::uint64_t>({1, 10, 100, 100}) * std::giga::num,
                        dice.one_of<Duration>({500ns, 2500ns, 50us})},
              .transmit_frames = dice.one_of<std::size_t>({8, 512}),
              .receive_frames = dice.one_of<std::size_t>({64, 1024}),
              .reach = dice.one_of(
                  {Reach::anything, Reach::mapped, has_groups ? Reach::mapped : Reach::nothing})},
      .mtu = world.options().frame_room == kJumboRoom && dice.chance(0.7)
                 ? engine::kMaxMtu
                 : dice.one_of<std::size_t>({engine::kMinMtu, 1000, 1500, 1500}),
      .peer_timeout = history.peer_timeout,
      .mbufs = engine::kWorkingPackets + dice.one_of<std::size_t>({8, 64, 64, 512}),
      .reaction = dice.one_of<Duration>({0us, 1us, 30us})};
  Host& host = world.add_host(options);
  if (has_groups) mappings_.push_back(host.nic().map(memory_of(host.pool())));
  history.trace(to_string(host.address()), " has MTU ", options.mtu, " and ", options.mbufs,
                " mbufs", options.progress == Progress::inlined ? ", inline" : "");
  seats.push_back({&host, 7000});
  if (dice.chance(0.4)) seats.push_back({&host, 7001});
}

void Trial::open(Seat& seat) {
  if (seat.actor || !seat.host->alive() || seat.host->paused()) return;
  const auto limit = [this](double tight) {
    return dice.chance(tight) ? dice.one_of<std::size_t>({16 << 10, 100 << 10}) : 32 << 20;
  };
  const EndpointOptions options{
      .port = seat.port,
      .mode = dice.one_of({Mode::ordered, Mode::ordered, Mode::ordered, Mode::unordered,
                           Mode::unordered, Mode::at_least_once, Mode::at_least_once,
                           Mode::unreliable}),
      .receive_budget = limit(0.6),
      .send_budget = limit(0.4),
      .max_message = limit(0.15),
      .receive = dice.one_of({Receive::placed, Receive::scattered})};
  seat.actor = std::make_unique<Actor>(*seat.host, options, history, dice);
}

void Trial::end(Seat& seat, Life::End how, Duration timeout) {
  if (!seat.actor) return;
  seat.actor->end(how, timeout);
  seat.actor.reset();
}

void Trial::restart(Host& host) {
  if (host.alive()) return;
  history.trace(to_string(host.address()), " restarts");
  host.restart();
  for (Outage& outage : history.outages) {
    if (outage.host == host.address() && outage.until == kNever) outage.until = world.now();
  }
}

Duration Trial::draw_outage() {
  const Duration timeout = history.peer_timeout;
  if (dice.chance(0.7)) return dice.up_to(timeout / 8);
  return dice.one_of<Duration>({timeout * 9 / 10, timeout, timeout * 2, 35s});
}

void Trial::after(Duration delay, std::function<void()> action) {
  alarms_.emplace_back(world.scheduler(), std::move(action)).set(world.now() + delay);
}

std::vector<std::string> Trial::run() {
  play(*this);
  heal();
  if (has_groups) society.finish();
  world.run_for(kCalm);
  for (const Seat& seat : seats) seat.actor->check_settled();
  check_addresses_work();
  check_at_rest();
  check_promises(history);
  return history.faults;
}

void Trial::heal() {
  history.trace("all is healed");
  alarms_.clear();
  world.faults().set_rates({});
  world.faults().drop_all_for({});
  world.heal();
  for (Outage& outage : history.outages) outage.until = std::min(outage.until, world.now());
  for (Seat& seat : seats) {
    restart(*seat.host);
    seat.host->resume();
    open(seat);
    seat.actor->calm_down();
  }
}

void Trial::check_addresses_work() {
  for (const Seat& from : seats) {
    const Seat& to = dice.among(seats);
    const auto arrives = [&] {
      const Send* const send =
          from.actor->try_send(Peer{to.address()}, 8, {.tag = 1, .notify = true});
      world.run_for(100ms);
      return send != nullptr && !send->receipts.empty();
    };
    // The first may only find out that the incarnation it knew has gone. Without an event handler,
    // each of the two lanes also spends a send on being told of that, and of an earlier failure.
    int attempts = from.actor->life().handles_events ? 2 : 6;
    while (attempts > 0 && !arrives()) --attempts;
    if (attempts == 0) {
      history.fault("the address works again: ", from.actor->life(), " to ", to.actor->life());
    }
  }
}

void Trial::check_at_rest() {
  world.run_for(kLatestFrame + transport::kRetirement + kCalm);
  for (const Host& host : world.hosts()) {
    const Counters counters = host.counters();
    if (counters[Counter::peers_created] != counters[Counter::peers_retired]) {
      history.fault("idle peers are retired: ", to_string(host.address()), " keeps some");
    }
    if (host.pool().in_use() != 0) {
      history.fault("every mbuf comes back: ", to_string(host.address()), " holds some at rest");
    }
  }
  for (Seat& seat : seats) {
    const Life& life = seat.actor->life();
    const std::size_t seen = life.sightings.size();
    end(seat, Life::End::drained, {});
    if (life.sightings.size() != seen) history.fault("everything ends: ", life, " had work left");
  }
}

}  // namespace pollux::sim::randomized
