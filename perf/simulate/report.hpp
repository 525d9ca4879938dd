#pragma once

#include <fmt/core.h>

#include <chrono>
#include <string_view>

#include <pollux/options.hpp>

namespace pollux::simulate {

[[nodiscard]] inline double microseconds(Duration time) {
  return std::chrono::duration<double, std::micro>{time}.count();
}

[[nodiscard]] inline double ratio(Duration part, Duration whole) {
  return microseconds(part) / microseconds(whole);
}

/// Prints figures beside their targets, and remembers whether all were met.
class Report {
 public:
  static void begin(std::string_view name) { fmt::print("{}\n", name); }

  static void note(std::string_view what, double value, std::string_view unit) {
    fmt::print("  {:<44}{:>10.4g} {}\n", what, value, unit);
  }
  void at_least(std::string_view what, double value, std::string_view unit, double target) {
    judge(what, value, unit, fmt::format(">= {:g}", target), value >= target);
  }
  void at_most(std::string_view what, double value, std::string_view unit, double target) {
    judge(what, value, unit, fmt::format("<= {:g}", target), value <= target);
  }

  [[nodiscard]] bool all_met() const noexcept { return all_met_; }

 private:
  void judge(std::string_view what, double value, std::string_view unit, std::string_view target,
             bool met) {
    fmt::print("  {:<44}{:>10.4g} {:<12} {:<8} {}\n", what, value, unit, target,
               met ? "met" : "MISSED");
    all_met_ = all_met_ && met;
  }

  bool all_met_ = true;
};

}  // namespace pollux::simulate
