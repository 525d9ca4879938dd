#pragma once

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <iterator>

#include <pollux/options.hpp>

#include "tests/sim/model/random.hpp"

namespace pollux::sim::randomized {

/// The draws that a trial is made of.
class Dice : public Random {
 public:
  using Random::Random;

  template <class T>
  [[nodiscard]] T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class Range>
  [[nodiscard]] auto& among(Range& range) {
    return range[below(std::size(range))];
  }
  /// From 0 to `most`, with each order of magnitude as likely as the next.
  [[nodiscard]] std::uint64_t up_to(std::uint64_t most) {
    const auto bits = static_cast<unsigned>(std::bit_width(most));
    const std::uint64_t limit = std::uint64_t{1} << below(bits + 1U);
    return std::min(most, limit / 2 + below(limit - limit / 2));
  }
  [[nodiscard]] Duration up_to(Duration most) {
    constexpr Duration kUnit = std::chrono::microseconds{1};
    return kUnit * static_cast<Duration::rep>(up_to(static_cast<std::uint64_t>(most / kUnit)));
  }
};

}  // namespace pollux::sim::randomized
