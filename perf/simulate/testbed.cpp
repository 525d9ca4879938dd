#include "perf/simulate/testbed.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace pollux::simulate {
namespace {

constexpr std::size_t kMostHostsInSmallSubnet = 250;

double sum(const std::vector<double>& values) { return std::reduce(values.begin(), values.end()); }

double count(const Counters& counters, Counter counter) {
  return static_cast<double>(counters[counter]);
}

}  // namespace

sim::WorldOptions Setup::world_options() const {
  const bool is_long = round_trip >= std::chrono::microseconds{100};
  return {.seed = seed,
          .network = network,
          .subnet =
              senders + receivers > kMostHostsInSmallSubnet ? sim::kLargeSubnet : sim::kSmallSubnet,
          // A receiver holds a round trip of frames behind each hole.
          .mbufs = is_long ? 65536U : 8192U};
}

sim::HostOptions Setup::host_options() const {
  // Checksums take real time, and no virtual time.
  return {.nic = {.cable = {bits_per_second, round_trip / 4}, .trusted = true},
          .reaction = reaction};
}

double Measurement::sent_again() const noexcept { return retransmits / sum(first_sends); }

double Measurement::fairness() const noexcept {
  const double squares =
      std::inner_product(first_sends.begin(), first_sends.end(), first_sends.begin(), 0.0);
  return sum(first_sends) * sum(first_sends) / (static_cast<double>(first_sends.size()) * squares);
}

Measurement& Measurement::operator-=(const Measurement& earlier) noexcept {
  for (const auto field :
       {&Measurement::capacity_bytes, &Measurement::wire_bytes, &Measurement::payload_bytes,
        &Measurement::queued, &Measurement::drops, &Measurement::lost, &Measurement::retransmits,
        &Measurement::peers_dead}) {
    this->*field -= earlier.*field;
  }
  std::ranges::transform(first_sends, earlier.first_sends, first_sends.begin(), std::minus{});
  return *this;
}

Testbed::Testbed(const Setup& setup)
    : setup_{setup}, world_{setup.world_options()}, began_{world_.now()} {
  sim::HostOptions receiver = setup.host_options();
  receiver.nic.cable.bits_per_second =
      setup.receiver_bits_per_second.value_or(setup.bits_per_second);
  while (sinks_.size() < setup.receivers) sinks_.emplace_back(world_.add_host(receiver));
  while (sources_.size() < setup.senders) {
    const Sink& to = sinks_[sources_.size() % sinks_.size()];
    sources_.emplace_back(world_.add_host(setup.host_options()), setup.mode, to.peer());
    if (setup.open_flows_first) sources_.back().greet();
    // A few at a time, or ARP's broadcasts would overflow every queue.
    if (sources_.size() % 16 == 0) world_.run_for(std::chrono::microseconds{5});
  }
  world_.run_for(5 * setup.round_trip + std::chrono::microseconds{100});
  opened_ = read();
}

void Testbed::start() {
  for (std::size_t sender = 0; sender < sources_.size(); ++sender) start(sender);
}

Pinger& Testbed::add_pinger() {
  echo_.emplace(sink().host(), setup_.mode);
  pinger_.emplace(world_.add_host(setup_.host_options()), setup_.mode, echo_->peer());
  world_.run_for(10 * setup_.round_trip);
  static_cast<void>(pinger_->take_round_trips());
  return *pinger_;
}

Measurement Testbed::run_for(Duration time) {
  const Measurement before = read();
  world_.run_for(time);
  return read() -= before;
}

Measurement Testbed::total() const { return read() -= opened_; }

Measurement Testbed::read() const {
  const std::chrono::duration<double> elapsed = world_.now() - began_;
  Measurement now;
  for (const Sink& sink : sinks_) {
    const sim::SwitchPort& port = sink.host().nic().switch_port();
    now.capacity_bytes +=
        elapsed.count() * static_cast<double>(port.output.cable().bits_per_second) / 8;
    now.wire_bytes += static_cast<double>(port.output.statistics().bytes);
    now.payload_bytes += static_cast<double>(sink.bytes());
    now.queued += static_cast<double>(port.output.statistics().frames);
    now.drops += static_cast<double>(port.drops);
  }
  for (const Source& source : sources_) {
    const Counters counters = source.host().counters();
    const double sent = count(counters, Counter::frames_sent);
    now.lost += sent;
    now.retransmits += count(counters, Counter::retransmits);
    now.peers_dead += count(counters, Counter::peers_dead);
    now.first_sends.push_back(sent - count(counters, Counter::retransmits) -
                              count(counters, Counter::probes_sent));
  }
  now.lost -= now.queued;
  return now;
}

}  // namespace pollux::simulate
