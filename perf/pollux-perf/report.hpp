#pragma once

#include <pollux/pollux.hpp>

#include <optional>
#include <string>

#include "result.hpp"

namespace pollux::perf {

/// All but the size: "rpc, ordered, window 8, verified".
[[nodiscard]] std::string describe(const Plan& plan);

// Each of these prints to stdout, and flushes it.

void print_line(const std::string& line);
void print_json(const Result& result);
void print_table_heading(const Plan& plan);
void print_table_row(const Result& result);
/// Of a test that is still running.
void print_progress(Volume sent, Seconds elapsed, const std::optional<Percentiles>& round_trip);
/// Those that are not zero.
void print_counters(const Counters& counters);

/// Prints one line of rates for each period.
class LiveRates {
 public:
  /// Prints nothing without a period. `verb` says what this end does with its messages.
  LiveRates(const Node& node, std::optional<Seconds> period, std::string verb);

  /// Call it often, with all that has been handled since this was made.
  void update(Volume volume);

 private:
  const Node* node_;
  std::optional<Seconds> period_;
  std::string verb_;
  Stopwatch watch_;
  Seconds last_time_{};
  Volume last_volume_;
  Counters last_counters_;
};

}  // namespace pollux::perf
