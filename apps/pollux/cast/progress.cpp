#include "cast/progress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "console.hpp"

namespace pollux::cast {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds kBarPeriod{0.1};
constexpr Seconds kLinePeriod{2};
/// About how far back the rate looks.
constexpr Seconds kRateMemory{3};
constexpr std::size_t kBarWidth = 20;
/// A longer time left tells nobody anything.
constexpr double kLongestGuess = 100 * 3600;

std::string size_text(double bytes) {
  if (bytes < 1024) return fmt::format("{:.0f} B", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  while ((bytes /= 1024) >= 1024 && unit + 1 < kUnits.size()) ++unit;
  return fmt::format("{:.1f} {}", bytes, kUnits.at(unit));
}

std::string time_left_text(double bytes_left, double bytes_per_second) {
  if (bytes_left >= bytes_per_second * kLongestGuess) return "-:--";
  const auto seconds = static_cast<unsigned>(std::ceil(bytes_left / bytes_per_second));
  if (seconds < 3600) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

/// Files may have grown since they were counted.
double fraction_of(std::uint64_t done, std::uint64_t total) noexcept {
  return done >= total ? 1 : static_cast<double>(done) / static_cast<double>(total);
}

}  // namespace

std::string describe_progress(std::uint64_t done, std::uint64_t total, double bytes_per_second) {
  const auto left = static_cast<double>(total - std::min(done, total));
  return fmt::format("{}%  {} of {}  {}/s  {} left",
                     static_cast<int>(fraction_of(done, total) * 100),
                     size_text(static_cast<double>(done)), size_text(static_cast<double>(total)),
                     size_text(bytes_per_second), time_left_text(left, bytes_per_second));
}

ProgressMeter::ProgressMeter(const Totals& totals)
    : totals_{totals}, draws_bar_{tool::on_terminal()} {}

void ProgressMeter::update(std::uint64_t bytes_done) {
  const Clock::time_point now = Clock::now();
  const Seconds period = now - shown_at_;
  if (period < (draws_bar_ ? kBarPeriod : kLinePeriod)) return;
  bytes_done = std::max(bytes_done, shown_bytes_);
  const double latest = static_cast<double>(bytes_done - shown_bytes_) / period.count();
  const double weight = std::min(1.0, period / std::min<Seconds>(now - start_, kRateMemory));
  bytes_per_second_ += (latest - bytes_per_second_) * weight;
  shown_at_ = now;
  shown_bytes_ = bytes_done;

  const std::string text = describe_progress(bytes_done, totals_.bytes, bytes_per_second_);
  if (!draws_bar_) return tool::say(text);
  const auto filled = static_cast<std::size_t>(fraction_of(bytes_done, totals_.bytes) * kBarWidth);
  tool::show_status(fmt::format("[{:.<{}}] {}", std::string(filled, '#'), kBarWidth, text));
}

std::string ProgressMeter::summary() const {
  const double seconds = Seconds{Clock::now() - start_}.count();
  const auto bytes = static_cast<double>(totals_.bytes);
  return fmt::format("{}, {} in {:.2f} s ({}/s)", tool::count_of(totals_.files, "file"),
                     size_text(bytes), seconds, size_text(bytes / seconds));
}

}  // namespace pollux::cast
