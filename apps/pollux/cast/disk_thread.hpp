#pragma once

#include <chrono>
#include <functional>
#include <future>

#include "cast/block_queue.hpp"

namespace pollux::cast {

/// Runs a job that fills or empties a queue of blocks.
class DiskThread {
 public:
  DiskThread(std::size_t capacity, const std::function<void(BlockQueue&)>& job)
      : queue_{capacity}, job_{std::async(std::launch::async, job, std::ref(queue_))} {}
  DiskThread(const DiskThread&) = delete;
  DiskThread& operator=(const DiskThread&) = delete;
  /// Waits for the job, which must end when its queue is closed.
  ~DiskThread() { queue_.abandon(); }

  [[nodiscard]] BlockQueue& queue() noexcept { return queue_; }

  /// Whether the job has ended. Throws what it threw.
  bool poll() {
    if (job_.valid() && job_.wait_for(std::chrono::seconds{0}) == std::future_status::ready) {
      job_.get();
    }
    return !job_.valid();
  }

 private:
  BlockQueue queue_;
  std::future<void> job_;
};

}  // namespace pollux::cast
