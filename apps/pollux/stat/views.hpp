#pragma once

#include <chrono>
#include <span>
#include <string>

#include <pollux/survey.hpp>

/// Each way to show a node's surveys, as whole lines.
namespace pollux::tool::views {

using Surveys = std::span<const Survey>;

/// Rates are those since `before`, which is of the same node and `elapsed` older.
[[nodiscard]] std::string as_table(Surveys surveys, Surveys before,
                                   std::chrono::duration<double> elapsed);
[[nodiscard]] std::string as_json(Surveys surveys);
/// In Prometheus's text format.
[[nodiscard]] std::string as_metrics(Surveys surveys);

inline constexpr std::string_view kDropPrefix = "drop_";

}  // namespace pollux::tool::views
