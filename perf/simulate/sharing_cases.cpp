#include <algorithm>
#include <deque>

#include "perf/simulate/cases.hpp"

namespace pollux::simulate {
namespace {

using namespace std::chrono_literals;

/// Programs on one host, as a daemon's clients are, whose peers are on hosts of their own.
class SharedPort : Pinned {
 public:
  explicit SharedPort(const Setup& setup)
      : setup_{setup},
        world_{setup.world_options()},
        host_{add_host()},
        echo_{add_host(), setup.mode},
        pinger_{host_, setup.mode, echo_.peer()} {}

  void add_bulk(bool to_own_receiver) {
    const Sink& sink = sinks_.emplace_back(to_own_receiver ? add_host() : echo_.host());
    sources_.emplace_back(host_, setup_.mode, sink.peer()).send(UINT64_MAX);
  }

  /// Lets the flows settle, and then measures.
  void run() {
    world_.run_for(kSettling);
    static_cast<void>(pinger_.take_round_trips());
    bytes_.clear();
    for (const Sink& sink : sinks_) bytes_.push_back(-static_cast<double>(sink.bytes()));
    world_.run_for(kMeasuring);
    for (std::size_t i = 0; i < sinks_.size(); ++i)
      bytes_[i] += static_cast<double>(sinks_[i].bytes());
    p99_ = percentile(pinger_.take_round_trips(), 0.99);
  }

  [[nodiscard]] Duration p99() const noexcept { return p99_; }
  [[nodiscard]] double imbalance() const {
    return std::ranges::max(bytes_) / std::ranges::min(bytes_) - 1;
  }

 private:
  static constexpr Duration kSettling = 5ms;
  static constexpr Duration kMeasuring = 50ms;

  sim::Host& add_host() { return world_.add_host(setup_.host_options()); }

  Setup setup_;
  sim::World world_;
  sim::Host& host_;
  Echo echo_;
  Pinger pinger_;
  std::deque<Sink> sinks_;
  std::deque<Source> sources_;
  std::vector<double> bytes_;
  Duration p99_{};
};

}  // namespace

void shared_port(Setup setup, Report& report) {
  for (const bool apart : {false, true}) {
    Report::begin(apart ? "clients of one port, each with a peer on another host"
                        : "clients of one port, whose peers share a host");
    SharedPort port{setup};
    port.run();
    const Duration alone = port.p99();
    port.add_bulk(apart);
    port.run();
    report.at_most("p99 of 32 B beside a bulk client", ratio(port.p99(), alone), "x alone", 3);
    port.add_bulk(apart);
    port.run();
    report.at_most("one bulk client's lead over a later one", 100 * port.imbalance(), "%", 10);
    Report::note("p99 of 32 B beside both", ratio(port.p99(), alone), "x alone");
  }
}

}  // namespace pollux::simulate
