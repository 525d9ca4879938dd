#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan.hpp"

namespace pollux::perf {

/// What the command line and the prompt's `set` can both change.
struct Parameters {
  Plan plan;
  /// Empty until `seconds` or `count` is given.
  std::optional<Limit> limit;
};

struct Options {
  Parameters parameters;
  /// One test for each, in turn. Empty if neither `--size` nor `--sizes` was given.
  std::vector<std::size_t> sizes;
  bool serve = false;
  bool loopback = false;
  std::vector<std::string> peers;
  bool json = false;
  bool interactive = false;
  std::optional<Seconds> stats_period;
  /// What to print instead of running, if help was asked for.
  std::optional<std::string> help;
};

/// Reads what `Settings::parse` left over. Throws `UsageError`.
[[nodiscard]] Options parse_options(std::vector<std::string> arguments);

/// Throws `UsageError` if the parts of `plan` do not go together, or not with so many `servers`.
void check_plan(const Plan& plan, std::size_t servers);

/// `name` is the option's, without dashes. Throws `UsageError`, and then changes nothing.
void set_parameter(Parameters& parameters, const std::string& name, const std::string& value);

}  // namespace pollux::perf
