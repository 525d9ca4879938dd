#include "channel/arena.hpp"

#include <algorithm>
#include <bit>

namespace pollux::channel {
namespace {

std::size_t class_of(std::size_t block_size) noexcept {
  return static_cast<std::size_t>(std::countr_zero(block_size));
}

std::size_t place_for(std::size_t block_size, std::size_t carved) noexcept {
  return round_up(carved, std::min(block_size, kPage));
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

Arena::Arena(std::size_t size, Wiring wiring)
    : memory_{std::min(round_up(size, 2 * kHugepage) + kHugepage, kMaxSize)},
      start_{memory_.data() + kHugepage -
             reinterpret_cast<std::uintptr_t>(memory_.data()) % kHugepage},
      zone_size_{(memory_.size() - kHugepage) / 2 / kHugepage * kHugepage},
      needs_mapping_{static_cast<bool>(wiring.mapper)},
      mapped_end_{start_},
      wiring_{std::move(wiring)} {
  memory_.prefer_hugepages();
}

Block Arena::take(std::size_t size, Zone zone) noexcept {
  if (size > zone_size_) return {};
  const std::size_t block_size = std::bit_ceil(std::max(size, kCacheLine));
  std::byte* block = pop(stock_of(zone).used[class_of(block_size)]);
  if (block == nullptr) block = pop(stock_of(zone).trimmed[class_of(block_size)]);
  if (block == nullptr)
    block = zone == Zone::wired ? carve_wired(block_size) : carve_plain(block_size);
  if (block == nullptr) return {};
  return {{block, block_size}, size};
}

void Arena::give(std::span<std::byte> memory) noexcept {
  const Zone zone = memory.data() < start_ + zone_size_ ? Zone::wired : Zone::plain;
  push(stock_of(zone).used[class_of(memory.size())], memory.data());
  if (memory.size() > kLargestKept) untrimmed_.store(true);
}

bool Arena::make_lendable(std::span<std::byte> memory, std::shared_ptr<void>& mapping) const {
  if (needs_mapping_ && !memory.empty()) mapping = wiring_.mapper(memory);
  return !needs_mapping_ || mapping != nullptr;
}

void Arena::unmap() noexcept {
  const std::scoped_lock lock{growth_};
  mapped_end_.store(start_, std::memory_order_relaxed);
  mappings_.clear();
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

std::byte* Arena::carve_plain(std::size_t size) noexcept {
  std::size_t carved = plain_carved_.load(std::memory_order_relaxed);
  std::size_t at = 0;
  do {
    at = place_for(size, carved);
    if (at + size > zone_size_) return nullptr;
  } while (!plain_carved_.compare_exchange_weak(carved, at + size, std::memory_order_relaxed));
  return start_ + zone_size_ + at;
}

std::byte* Arena::carve_wired(std::size_t size) noexcept {
  const std::scoped_lock lock{growth_};
  std::size_t at = place_for(size, wired_carved_);
  if (at + size > wired_size_) {
    // A device may not be able to read across two mappings, so no block spans them.
    at = wired_size_;
    if (!grow_wired(size)) return nullptr;
  }
  wired_carved_ = at + size;
  return start_ + at;
}

bool Arena::grow_wired(std::size_t size) noexcept {
  // By doubling, since a port can have only about a hundred mappings.
  const std::size_t step =
      std::min(std::clamp(wired_size_, kHugepage, kLargestKept), zone_size_ - wired_size_);
  const std::span chunk{start_ + wired_size_, std::max(size, step)};
  if (chunk.size() > zone_size_ - wired_size_) return false;
  wired_size_ += chunk.size();
  if (wiring_.hugepages && chunk.size() <= kLargestKept) Mapping::try_hugepages(chunk);
  if (!needs_mapping_ || mapped_end_.load(std::memory_order_relaxed) != chunk.data()) return true;
  if (std::shared_ptr<void> mapping = wiring_.mapper(chunk)) {
    mappings_.push_back(std::move(mapping));
    mapped_end_.store(chunk.data() + chunk.size(), std::memory_order_relaxed);
  }
  return true;
}

void Arena::trim_now() noexcept {
  untrimmed_.store(false);
  for (Stock& stock : stocks_) {
    for (std::size_t size = 2 * kLargestKept; size <= zone_size_; size *= 2) {
      while (std::byte* const block = pop(stock.used[class_of(size)])) {
        // A device would go on reading the old pages.
        if (block >= mapped_end_.load(std::memory_order_relaxed)) Mapping::discard({block, size});
        push(stock.trimmed[class_of(size)], block);
      }
    }
  }
}

}  // namespace pollux::channel

void pollux::Buffer::release() noexcept {
  arena_->give(block_);
  arena_->trim();
}
