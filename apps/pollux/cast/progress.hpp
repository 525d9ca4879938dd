#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "cast/format.hpp"

namespace pollux::cast {

using Clock = std::chrono::steady_clock;

/// "50%  128.0 MiB of 256.0 MiB  64.0 MiB/s  0:02 left".
[[nodiscard]] std::string describe_progress(std::uint64_t done, std::uint64_t total,
                                            double bytes_per_second);

/// A bar on a terminal, and otherwise a line now and then.
class ProgressMeter {
 public:
  explicit ProgressMeter(const Totals& totals);

  void update(std::uint64_t bytes_done);

  /// "3 files, 256.0 MiB in 4.00 s (64.0 MiB/s)".
  [[nodiscard]] std::string summary() const;

 private:
  Totals totals_;
  bool draws_bar_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_at_ = start_;
  std::uint64_t shown_bytes_ = 0;
  double bytes_per_second_ = 0;
};

}  // namespace pollux::cast
