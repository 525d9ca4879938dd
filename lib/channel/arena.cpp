#include "channel/arena.hpp"

#include <algorithm>
#include <bit>

#include "base/memory_file.hpp"

namespace pollux::channel {
namespace {

/// A client that keeps changing a stack must not hold up the engine. It only loses its own block.
constexpr unsigned kGuardedAttempts = 256;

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

Arena::Arena(std::size_t size, Wiring wiring, const Descriptor& file)
    : memory_{2 * zone_size_for(size) + 2 * kHugepage},
      start_{memory_.data() + 2 * kHugepage -
             reinterpret_cast<std::uintptr_t>(memory_.data()) % kHugepage},
      zone_size_{zone_size_for(size)},
      shared_{static_cast<bool>(file)},
      guarded_{static_cast<bool>(wiring.may_carve)},
      needs_mapping_{static_cast<bool>(wiring.mapper)},
      mapped_end_{start_},
      stocks_{reinterpret_cast<std::array<Stock, 2>*>(origin())},
      wiring_{std::move(wiring)} {
  if (shared_) {
    Mapping::show({origin(), kHugepage}, file);
    Mapping::show({start_ + zone_size_, zone_size_}, file, kHugepage);
  }
  Mapping::prefer_hugepages({start_, 2 * zone_size_});
}

Block Arena::take(std::size_t size, Zone zone) noexcept {
  if (size > zone_size_ || disowned_) return {};
  const std::size_t block_size = std::bit_ceil(std::max(size, kCacheLine));
  std::byte* block = pop(stock_of(zone).used[class_of(block_size)], block_size);
  if (block == nullptr) block = pop(stock_of(zone).trimmed[class_of(block_size)], block_size);
  if (block == nullptr)
    block = zone == Zone::wired ? carve_wired(block_size) : carve_plain(block_size);
  if (block == nullptr) return {};
  return {{block, block_size}, size};
}

void Arena::give(std::span<std::byte> memory) noexcept {
  if (disowned_ || memory.empty()) return;
  const Zone zone = memory.data() < start_ + zone_size_ ? Zone::wired : Zone::plain;
  push(stock_of(zone).used[class_of(memory.size())], memory.data());
  // A file's seals forbid holes.
  if (memory.size() > kLargestKept && !shared_) untrimmed_.store(true);
}

std::string Arena::refusal() {
  const std::scoped_lock lock{growth_};
  return refusal_;
}

bool Arena::is_sound(const Extent& extent) const noexcept {
  if (extent.capacity == 0) return extent.size == 0 && extent.offset == 0;
  const std::size_t end = extent.offset < zone_size_
                              ? wired_size_.load(std::memory_order_acquire)
                              : zone_size_ + plain_carved_.load(std::memory_order_relaxed);
  return std::has_single_bit(extent.capacity) && extent.capacity >= kCacheLine &&
         extent.size <= extent.capacity && extent.offset % kCacheLine == 0 && extent.offset < end &&
         extent.capacity <= end - extent.offset;
}

Descriptor Arena::prepare_extension(std::size_t size) {
  const NodePreference near_the_port{wiring_.node};
  Descriptor file =
      wiring_.hugepages && size <= kLargestKept ? make_hugepage_file(size) : Descriptor{};
  if (!file) file = make_memory_file(size);
  Mapping::show({start_ + wired_size_, size}, file);
  return file;
}

void Arena::extend(std::size_t size, std::shared_ptr<void> lease) {
  const std::scoped_lock lock{growth_};
  leases_.push_back(std::move(lease));
  add_to_wired({start_ + wired_size_, size});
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
      static_cast<std::uint32_t>(static_cast<std::size_t>(block - origin()) / kCacheLine);
  std::uint64_t top = stack.load(std::memory_order_relaxed);
  for (unsigned attempt = 0; !guarded_ || attempt < kGuardedAttempts; ++attempt) {
    *reinterpret_cast<std::uint32_t*>(block) = static_cast<std::uint32_t>(top);
    if (stack.compare_exchange_weak(top, replace_top(top, number))) return;
  }
}

std::byte* Arena::pop(Stack& stack, std::size_t size) noexcept {
  std::uint64_t top = stack.load(std::memory_order_acquire);
  for (unsigned attempt = 0; static_cast<std::uint32_t>(top) != 0; ++attempt) {
    const std::size_t offset = static_cast<std::uint32_t>(top) * kCacheLine;
    if (guarded_ && (attempt == kGuardedAttempts || !is_sound({offset - kHugepage, size}))) break;
    std::byte* const block = origin() + offset;
    if (stack.compare_exchange_weak(top, replace_top(top, read_link(block)))) return block;
  }
  return nullptr;
}

std::byte* Arena::carve_plain(std::size_t size) noexcept {
  std::size_t carved = plain_carved_.load(std::memory_order_relaxed);
  std::size_t at = 0;
  do {
    at = place_for(size, carved);
    // In shared memory only the engine carves here, so this is asked once.
    if (at + size > zone_size_ || (shared_ && !(guarded_ && wiring_.may_carve(at + size - carved))))
      return nullptr;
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
  const std::size_t grown = wired_size_;
  const std::size_t step = std::min(std::clamp(grown, kHugepage, kLargestKept), zone_size_ - grown);
  const std::span chunk{start_ + grown, std::max(size, step)};
  if (chunk.size() > zone_size_ - grown) return false;
  if (wiring_.ask_daemon) {
    try {
      wiring_.ask_daemon(chunk);
    } catch (const std::exception& error) {
      refusal_ = error.what();
      return false;
    }
  }
  if (wiring_.hugepages && chunk.size() <= kLargestKept) {
    const NodePreference near_the_port{wiring_.node};
    Mapping::try_hugepages(chunk);
  }
  add_to_wired(chunk);
  return true;
}

void Arena::add_to_wired(std::span<std::byte> chunk) noexcept {
  wired_size_ += chunk.size();
  if (!needs_mapping_ || mapped_end_.load(std::memory_order_relaxed) != chunk.data()) return;
  if (std::shared_ptr<void> mapping = wiring_.mapper(chunk)) {
    mappings_.push_back(std::move(mapping));
    mapped_end_.store(chunk.data() + chunk.size(), std::memory_order_relaxed);
  }
}

void Arena::trim_now() noexcept {
  untrimmed_.store(false);
  for (Stock& stock : *stocks_) {
    for (std::size_t size = 2 * kLargestKept; size <= zone_size_; size *= 2) {
      while (std::byte* const block = pop(stock.used[class_of(size)], size)) {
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
