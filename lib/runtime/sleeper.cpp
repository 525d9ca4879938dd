#include "runtime/sleeper.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <chrono>

#include <pollux/error.hpp>

namespace pollux::runtime {

Sleeper::Sleeper() : bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
  if (!bell_) throw Error{"the process has run out of file descriptors: raise ulimit -n"};
}

void Sleeper::wake() noexcept {
  // Both sides exchange, so that either we see it lying or its last look sees our work.
  if (lying_.exchange(false, std::memory_order_acq_rel)) eventfd_write(bell_.get(), 1);
}

void Sleeper::lie_down(std::span<const int> interrupts) {
  watched_.assign(1, {.fd = bell_.get(), .events = POLLIN});
  for (const int interrupt : interrupts) watched_.push_back({.fd = interrupt, .events = POLLIN});
  lying_.exchange(true, std::memory_order_acq_rel);
}

bool Sleeper::nap(Duration length) noexcept {
  length = std::max(length, Duration{});
  const auto seconds = std::chrono::floor<std::chrono::seconds>(length);
  const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (length - seconds).count()};
  if (ppoll(watched_.data(), watched_.size(), &timeout, nullptr) <= 0) return true;
  if (eventfd_t rings = 0; watched_.front().revents != 0) eventfd_read(bell_.get(), &rings);
  return false;
}

}  // namespace pollux::runtime
