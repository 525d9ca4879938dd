#pragma once

#include <algorithm>
#include <chrono>
#include <span>
#include <string>

#include <pollux/survey.hpp>

/// Each way to show a node's surveys, as whole lines.
namespace pollux::tool::views {

using Surveys = std::span<const Survey>;

/// The engine's address, and its number if that has several: "192.0.2.1#0".
[[nodiscard]] inline std::string engine_name(Surveys surveys, std::size_t index) {
  const Ipv4 address = surveys[index].address;
  const auto count = [&](Surveys some) {
    return std::ranges::count(some, address, &Survey::address);
  };
  return to_string(address) +
         (count(surveys) > 1 ? '#' + std::to_string(count(surveys.first(index))) : "");
}

/// Rates are those since `before`, which is of the same node and `elapsed` older.
[[nodiscard]] std::string as_table(Surveys surveys, Surveys before,
                                   std::chrono::duration<double> elapsed);
[[nodiscard]] std::string as_json(Surveys surveys);
/// In Prometheus's text format.
[[nodiscard]] std::string as_metrics(Surveys surveys);

inline constexpr std::string_view kDropPrefix = "drop_";

}  // namespace pollux::tool::views
