#include "service/capture.hpp"

#include <chrono>
#include <cstring>

#include <pollux/error.hpp>

namespace pollux::service {

Capture::Capture(channel::Driver& driver, const Descriptor& file, std::size_t snap_length)
    : driver_{driver},
      memory_{sizeof(channel::CaptureMemory), file},
      ring_{*memory_.as<channel::CaptureMemory>(), snap_length} {}

Capture::~Capture() {
  if (started_) driver_.stop_capture();
}

void Capture::start() {
  // So that the page faults are this thread's, and not the engine's.
  std::memset(memory_.data(), 0, memory_.size());
  started_ = driver_.start_capture(ring_);
  if (!started_) throw Error{"another capture is running: end it first"};
}

channel::ClockPair read_both_clocks(const Clock& engines) noexcept {
  // The quickest of a few tries, since the thread may lose its core within one.
  channel::ClockPair best;
  Duration quickest = Duration::max();
  for (int tries = 0; tries < 3; ++tries) {
    const Instant before = engines.now();
    const Duration since_epoch = std::chrono::system_clock::now().time_since_epoch();
    const Duration taken = engines.now() - before;
    if (taken >= quickest) continue;
    quickest = taken;
    best = {before + taken / 2, since_epoch};
  }
  return best;
}

}  // namespace pollux::service
