#pragma once

#include <rte_malloc.h>

#include <cstddef>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace pollux::perf {

/// Hands out consecutive pieces of DPDK memory, round and round.
class Span {
 public:
  explicit Span(std::size_t bytes)
      : memory_{static_cast<std::byte*>(rte_malloc(nullptr, bytes, 0)), rte_free}, bytes_{bytes} {
    if (!memory_) throw std::runtime_error{"no memory for --span: lower it, or raise the EAL's -m"};
    // So that every page is real before the clock starts.
    std::memset(memory_.get(), 1, bytes);
  }

  [[nodiscard]] std::byte* next(std::size_t bytes) noexcept {
    if (offset_ + bytes > bytes_) offset_ = 0;
    offset_ += bytes;
    return memory_.get() + offset_ - bytes;
  }

 private:
  std::unique_ptr<std::byte, void (*)(void*)> memory_;
  std::size_t bytes_;
  std::size_t offset_ = 0;
};

}  // namespace pollux::perf
