#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include <pollux/buffer.hpp>

namespace pollux::cast {

/// Carries blocks between the thread that waits for the disk and the one that must not, since with
/// inline progress it runs the engine that relays for other hosts.
class BlockQueue {
 public:
  explicit BlockQueue(std::size_t capacity) : capacity_{capacity} {}

  /// Waits for room. Returns false, and drops the block, once the queue is closed.
  bool push(Buffer block) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return closed_ || blocks_.size() < capacity_; });
    if (closed_) return false;
    blocks_.push_back(std::move(block));
    changed_.notify_one();
    return true;
  }

  /// Waits for a block. Returns nothing once the queue is closed and empty.
  [[nodiscard]] std::optional<Buffer> pop() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return closed_ || !blocks_.empty(); });
    if (blocks_.empty()) return std::nullopt;
    Buffer block = std::move(blocks_.front());
    blocks_.pop_front();
    changed_.notify_one();
    return block;
  }

  /// With one thread at each end, these tell it that its next call will not wait.
  [[nodiscard]] bool has_room() const { return size() < capacity_; }
  [[nodiscard]] bool has_block() const { return size() != 0; }

  void close() {
    const std::scoped_lock lock{mutex_};
    closed_ = true;
    changed_.notify_all();
  }

  /// Closes it and drops what it holds.
  void abandon() {
    close();
    const std::scoped_lock lock{mutex_};
    blocks_.clear();
  }

 private:
  [[nodiscard]] std::size_t size() const {
    const std::scoped_lock lock{mutex_};
    return blocks_.size();
  }

  std::size_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Buffer> blocks_;
  bool closed_ = false;
};

}  // namespace pollux::cast
