#pragma once

#include <cstdint>
#include <random>

namespace pollux::sim {

enum class Seed : std::uint64_t {};

/// Draws that depend on the seed alone, which the standard's distributions do not promise.
class Random {
 public:
  explicit Random(Seed seed) : bits_{static_cast<std::uint64_t>(seed)} {}

  [[nodiscard]] std::uint64_t next() noexcept { return bits_(); }
  [[nodiscard]] std::uint64_t below(std::uint64_t limit) noexcept { return next() % limit; }
  [[nodiscard]] bool chance(double probability) noexcept {
    return probability > 0 && static_cast<double>(next() >> 11U) * 0x1p-53 < probability;
  }

 private:
  std::mt19937_64 bits_;
};

}  // namespace pollux::sim
