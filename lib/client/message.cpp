#include <utility>

#include <pollux/message.hpp>

#include "base/bytes.hpp"
#include "client/reader.hpp"

namespace pollux {

Buffer Message::keep() const {
  if (storage_ == nullptr) return {};
  if (!storage_->block.memory.empty()) {
    return storage_->arena->wrap(std::exchange(storage_->block, {}));
  }
  Buffer buffer = storage_->allocator->allocate(size_);
  std::byte* to = buffer.data();
  for_each_piece([&](Bytes piece) { to = copy_bytes(to, piece); });
  storage_->arena->bytes_kept().fetch_add(size_, std::memory_order_relaxed);
  return buffer;
}

std::span<const Bytes> Message::scattered() const noexcept {
  return storage_ != nullptr ? storage_->pieces : std::span<const Bytes>{};
}

Bytes Message::gather() const noexcept {
  if (storage_ == nullptr) return {};
  channel::Block& block = storage_->block;
  if (block.memory.empty() && !(block = storage_->arena->take(size_)).memory.empty()) {
    pollux::gather(block.memory.data(), storage_->pieces);
    storage_->arena->bytes_kept().fetch_add(size_, std::memory_order_relaxed);
  }
  return block.bytes();
}

}  // namespace pollux
