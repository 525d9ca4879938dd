#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <pollux/counters.hpp>

namespace pollux {

/// Live counters with one writer at a time, which any thread may read.
class Tally {
 public:
  void add(Counter counter, std::uint64_t amount = 1) noexcept {
    auto& value = values_[std::to_underlying(counter)];
    value.store(value.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }

  [[nodiscard]] Counters read() const noexcept {
    Counters counters;
    for (std::size_t i = 0; i < kCounterCount; ++i) {
      counters[static_cast<Counter>(i)] = values_[i].load(std::memory_order_relaxed);
    }
    return counters;
  }

 private:
  std::array<std::atomic<std::uint64_t>, kCounterCount> values_{};
};

}  // namespace pollux
