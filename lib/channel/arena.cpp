#include "channel/arena.hpp"

#include <algorithm>
#include <bit>

namespace pollux::channel {
namespace {

std::size_t class_of(std::size_t block_size) noexcept {
  return static_cast<std::size_t>(std::countr_zero(block_size));
}

std::uint64_t replace_top(std::uint64_t stack, std::uint32_t top) noexcept {
  return ((stack >> 32U) + 1) << 32U | top;
}

// A free block holds the number of the next. A thread that loses the race for it may read this
// while the winner writes its own bytes, but then its exchange fails and the value is not used.
[[gnu::no_sanitize_thread, gnu::noinline]] std::uint32_t read_link(
    const std::byte* block) noexcept {
  return *reinterpret_cast<const volatile std::uint32_t*>(block);
}

}  // namespace

Arena::Arena(std::size_t size) : memory_{std::min(size, kMaxSize)} { memory_.prefer_hugepages(); }

Block Arena::take(std::size_t size) noexcept {
  if (size > memory_.size()) return {};
  const std::size_t block_size = std::bit_ceil(std::max(size, kCacheLine));
  std::byte* block = pop(used_[class_of(block_size)]);
  if (block == nullptr) block = pop(trimmed_[class_of(block_size)]);
  if (block == nullptr) block = carve(block_size);
  if (block == nullptr) return {};
  return {{block, block_size}, size};
}

void Arena::give(std::span<std::byte> memory) noexcept {
  push(used_[class_of(memory.size())], memory.data());
  if (memory.size() > kLargestKept) untrimmed_.store(true);
}

Buffer Arena::wrap(const Block& block) noexcept {
  Buffer buffer;
  buffer.arena_ = weak_from_this().lock();
  buffer.block_ = block.memory;
  buffer.size_ = block.size;
  return buffer;
}

Block Arena::unwrap(Buffer&& buffer) noexcept {
  buffer.arena_.reset();
  return {std::exchange(buffer.block_, {}), std::exchange(buffer.size_, 0)};
}

void Arena::push(Stack& stack, std::byte* block) noexcept {
  const auto number =
      static_cast<std::uint32_t>(static_cast<std::size_t>(block - memory_.data()) / kCacheLine);
  std::uint64_t top = stack.load(std::memory_order_relaxed);
  do {
    *reinterpret_cast<std::uint32_t*>(block) = static_cast<std::uint32_t>(top);
  } while (!stack.compare_exchange_weak(top, replace_top(top, number)));
}

std::byte* Arena::pop(Stack& stack) noexcept {
  std::uint64_t top = stack.load(std::memory_order_acquire);
  while (static_cast<std::uint32_t>(top) != 0) {
    std::byte* const block = memory_.data() + static_cast<std::uint32_t>(top) * kCacheLine;
    if (stack.compare_exchange_weak(top, replace_top(top, read_link(block)))) return block;
  }
  return nullptr;
}

std::byte* Arena::carve(std::size_t size) noexcept {
  std::size_t carved = carved_.load(std::memory_order_relaxed);
  std::size_t start = 0;
  do {
    start = round_up(carved, std::min(size, kPage));
    if (start + size > memory_.size()) return nullptr;
  } while (!carved_.compare_exchange_weak(carved, start + size, std::memory_order_relaxed));
  return memory_.data() + start;
}

void Arena::trim_now() noexcept {
  untrimmed_.store(false);
  for (std::size_t size = 2 * kLargestKept; size <= memory_.size(); size *= 2) {
    while (std::byte* const block = pop(used_[class_of(size)])) {
      Mapping::discard({block, size});
      push(trimmed_[class_of(size)], block);
    }
  }
}

}  // namespace pollux::channel

void pollux::Buffer::release() noexcept {
  arena_->give(block_);
  arena_->trim();
}
