#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pollux::simulate {

/// A line chart whose axes start at zero. Its texts must need no escaping.
struct Plot {
  struct Axis {
    std::string label;
    double end;
    /// From one tick to the next.
    double step;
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
