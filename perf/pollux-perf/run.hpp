#pragma once

#include <pollux/pollux.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control.hpp"
#include "lane.hpp"
#include "load.hpp"
#include "result.hpp"
#include "server.hpp"
#include "test_endpoint.hpp"

namespace pollux::perf {

/// Where a client's tests go from and to.
struct Route {
  Node* node = nullptr;
  Ipv4 from = Ipv4::any;
  /// Only a multicast has more than one.
  std::vector<std::string> servers;
  /// The server itself, if this thread plays both ends.
  Server* local_server = nullptr;
};

/// A client's side of one test. Every call throws `Error` if a server has gone, or if a
/// signal comes and there can be no result soon.
class Run {
 public:
  /// Agrees the test with the servers, warms up, and starts the clock.
  Run(const Route& route, const Plan& plan, const Limit& limit);

  /// Runs for about `kControlPeriod`. Returns false once the limit has been reached.
  bool advance();

  [[nodiscard]] Volume sent() const noexcept;
  [[nodiscard]] Seconds elapsed() const noexcept { return watch_.elapsed(); }
  [[nodiscard]] std::optional<Percentiles> round_trip() const;

  /// Stops sending, waits for what is in flight, and ends the test.
  [[nodiscard]] Result finish();

 private:
  /// A server, and its answer to the last note, once that has come.
  struct Partner {
    Peer peer;
    bool opened = false;
    std::optional<control::Note> answer;
    Seconds answered_at{};
  };

  void open();
  void await_members(std::size_t servers);
  [[nodiscard]] std::optional<Percentiles> time_completions(std::uint64_t count);
  void await_completions();
  void warm_up(std::uint64_t count);
  void start(const Limit& limit);
  void start(std::unique_ptr<Load> load, Seconds duration);
  [[nodiscard]] Result stop();
  /// Asks the servers what they have received, and gives `result` their memory, their cost and a
  /// one-way test's time.
  [[nodiscard]] Tally count_at_servers(Result& result);
  /// Returns what `elapsed()` was when the last of them came.
  Seconds await_answers();
  [[nodiscard]] Tally settle_answers() noexcept;

  Clock::time_point run_slice();
  void retire_overdue(Clock::time_point now) noexcept;
  void listen();
  void heed_interrupt();
  void on_note(const Message& message);
  void on_event(const Event& event);
  [[nodiscard]] Partner* find_partner(const Peer& peer) noexcept;
  void tell(const Partner& server, const control::Note& note);
  template <class Answer>
  [[nodiscard]] Answer await_answer(Partner& server);

  [[nodiscard]] Meter read_meter() const;
  /// Grows whenever a message leaves or completes, or an answer arrives.
  [[nodiscard]] std::uint64_t activity() const noexcept;
  [[nodiscard]] std::uint64_t sent_in_all() const noexcept;

  Route route_;
  Plan plan_;
  TestEndpoint control_;
  std::vector<Partner> servers_;
  std::uint64_t control_frames_ = 0;
  bool measuring_ = false;
  std::optional<Stopwatch> since_interrupt_;
  std::vector<std::unique_ptr<Lane>> lanes_;

  std::unique_ptr<Load> load_;
  /// A multicast is timed before its stream, in which the queues would be most of the time.
  std::optional<Percentiles> completion_times_;
  Seconds duration_{};
  Stopwatch watch_;
  std::uint64_t sent_at_start_ = 0;
  Meter meter_at_start_;
  /// An unreliable exchange is given up after one to two of these. It grows if that is too soon.
  Clock::duration echo_timeout_ = std::chrono::milliseconds{1};
  Clock::time_point next_retirement_;
  std::uint64_t last_activity_ = 0;
  Stopwatch since_activity_;
};

/// Throws `Error` if `result` shows what its mode promises never to do.
void check_promise(const Result& result);

}  // namespace pollux::perf
