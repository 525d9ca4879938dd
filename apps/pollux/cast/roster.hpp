#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <pollux/options.hpp>

#include "cast/format.hpp"
#include "cast/progress.hpp"

namespace pollux::cast {

/// What the sender knows of its receivers. It is handed the time.
class Roster {
 public:
  struct Position {
    std::uint64_t blocks = 0;
    std::uint64_t bytes = 0;
  };

  Roster(std::size_t expected, Duration timeout) : expected_{expected}, timeout_{timeout} {}

  /// A receiver that is started again takes the place of its host's failed one.
  void add(const Peer& member);
  /// These ignore strangers, and receivers that are done or have failed.
  void note(const Report& report);
  void fail(const Peer& member, const std::string& reason);

  /// Fails those that have had blocks to write, of the `delivered`, and written none in time.
  void fail_stalled(std::uint64_t delivered, Clock::time_point now);

  /// Counting those that have failed.
  [[nodiscard]] std::size_t size() const noexcept { return receivers_.size(); }
  [[nodiscard]] bool is_full() const noexcept { return size() >= expected_; }
  [[nodiscard]] std::size_t done() const { return hosts_that_are(Report::State::done).size(); }
  [[nodiscard]] std::vector<Peer> working() const;
  /// Nothing if no receiver is at work.
  [[nodiscard]] std::optional<Position> slowest() const;

  /// Throws `Error`, which names those that are not done, unless all that were expected are.
  void require_all_done() const;

 private:
  struct Receiver {
    Report::State state = Report::State::working;
    Position position;
    std::optional<Clock::time_point> owing_since;
  };

  [[nodiscard]] Receiver* find_working(const Peer& member);
  [[nodiscard]] std::vector<std::string> hosts_that_are(Report::State state) const;

  std::size_t expected_;
  Duration timeout_;
  std::map<Peer, Receiver> receivers_;
};

}  // namespace pollux::cast
