#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pollux::simulate {

/// A line chart. Its texts must need no escaping.
struct Plot {
  struct Axis {
    /// How far along `value` lies, from 0 to 1.
    [[nodiscard]] double place(double value) const;
    [[nodiscard]] std::vector<double> ticks() const;

    std::string label;
    double end;
    /// From one tick to the next: a factor, if the axis is logarithmic.
    double step;
    /// Above 0, the axis is logarithmic.
    double start = 0;
  };
  struct Point {
    double x;
    double y;
  };
  struct Line {
    std::string label;
    std::vector<Point> points;
  };

  /// Throws `Error` if the file cannot be written.
  void write_svg(const std::filesystem::path& path) const;

  std::string title;
  Axis x;
  Axis y;
  std::vector<Line> lines;
};

}  // namespace pollux::simulate
