#include "perf/simulate/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string_view>

#include <pollux/error.hpp>

namespace pollux::simulate {
namespace {

constexpr double kWidth = 760;
constexpr double kHeight = 320;
constexpr double kLeft = 60;
constexpr double kRight = kWidth - 150;
constexpr double kTop = 40;
constexpr double kBottom = kHeight - 46;

/// Distinct with the common kinds of colour blindness too.
constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7"};

std::string text(double x, double y, std::string_view attributes, std::string_view words) {
  return fmt::format("<text x='{:.0f}' y='{:.0f}' {}>{}</text>\n", x, y, attributes, words);
}

std::string rule(double x1, double y1, double x2, double y2) {
  return fmt::format("<path d='M{:.0f} {:.0f}L{:.0f} {:.0f}' stroke='#ddd'/>\n", x1, y1, x2, y2);
}

}  // namespace

double Plot::Axis::place(double value) const {
  return std::clamp(start > 0 ? std::log(value / start) / std::log(end / start) : value / end, 0.0,
                    1.0);
}

std::vector<double> Plot::Axis::ticks() const {
  std::vector<double> values;
  for (int tick = 0;; ++tick) {
    const double value = start > 0 ? start * std::pow(step, tick) : tick * step;
    if (value > end) return values;
    values.push_back(value);
  }
}

void Plot::write_svg(const std::filesystem::path& path) const {
  const auto across = [this](double value) { return kLeft + (kRight - kLeft) * x.place(value); };
  const auto down = [this](double value) { return kBottom - (kBottom - kTop) * y.place(value); };
  std::ofstream file{path};
  file << fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' font-family='sans-serif' "
      "font-size='12'>\n<rect width='{0}' height='{1}' fill='white'/>\n",
      kWidth, kHeight);
  file << text(kLeft, 22, "font-size='14' font-weight='bold'", title)
       << text((kLeft + kRight) / 2, kHeight - 8, "text-anchor='middle'", x.label)
       << text(-(kTop + kBottom) / 2, 18, "text-anchor='middle' transform='rotate(-90)'", y.label);
  for (const double tick : x.ticks()) {
    const double at = across(tick);
    file << rule(at, kTop, at, kBottom)
         << text(at, kBottom + 16, "text-anchor='middle'", fmt::format("{:g}", tick));
  }
  for (const double tick : y.ticks()) {
    const double at = down(tick);
    file << rule(kLeft, at, kRight, at)
         << text(kLeft - 6, at + 4, "text-anchor='end'", fmt::format("{:g}", tick));
  }
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const char* const colour = kColours[index % kColours.size()];
    file << fmt::format("<polyline fill='none' stroke='{}' stroke-width='1.5' points='", colour);
    for (const Point& point : lines[index].points) {
      file << fmt::format("{:.0f},{:.0f} ", across(point.x), down(point.y));
    }
    file << "'/>\n"
         << text(kRight + 12, kTop + 12 + 18 * static_cast<double>(index),
                 fmt::format("fill='{}'", colour), lines[index].label);
  }
  file << "</svg>\n";
  if (!file.flush()) throw Error{"cannot write " + path.string() + ": check the folder's rights"};
}

}  // namespace pollux::simulate
