#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace pollux {

namespace channel {
class Arena;
}

using Bytes = std::span<const std::byte>;

[[nodiscard]] inline Bytes as_bytes(std::string_view text) noexcept {
  return std::as_bytes(std::span{text});
}

[[nodiscard]] inline std::string_view as_text(Bytes bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Owns memory from `allocate()` or `keep()`. Any thread may destroy it at any time, also after
/// its node has gone.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer{std::move(other)}.swap(*this);
    return *this;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (arena_) release();
  }

  [[nodiscard]] std::byte* data() const noexcept { return block_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return block_.first(size_); }

  /// At least the size that was asked for.
  [[nodiscard]] std::size_t capacity() const noexcept { return block_.size(); }
  /// Keeps the bytes, and goes no further than `capacity()`.
  void resize(std::size_t size) noexcept { size_ = size < capacity() ? size : capacity(); }

 private:
  friend class channel::Arena;

  void release() noexcept;
  void swap(Buffer& other) noexcept {
    arena_.swap(other.arena_);
    std::swap(block_, other.block_);
    std::swap(size_, other.size_);
  }

  std::shared_ptr<channel::Arena> arena_;
  std::span<std::byte> block_;
  std::size_t size_ = 0;
};

}  // namespace pollux
