#pragma once

#include <sched.h>

#include <csignal>
#include <cstddef>
#include <functional>
#include <stop_token>
#include <thread>

#include "base/pinned.hpp"

namespace pollux::pmd {

/// The processors that a thread may run on.
using Cpus = cpu_set_t;

[[nodiscard]] Cpus this_thread_cpus() noexcept;
void move_this_thread(const Cpus& cpus) noexcept;

/// Blocks every signal but faults while it lives. Threads started meanwhile keep them blocked, and
/// so never take one that was meant for the application.
class SignalBlock : Pinned {
 public:
  SignalBlock() noexcept;
  ~SignalBlock();

 private:
  sigset_t before_{};
};

/// A background thread on `cpus`, with signals blocked. `name` has at most 15 characters.
[[nodiscard]] std::jthread start_thread(const char* name, const Cpus& cpus,
                                        std::function<void(const std::stop_token&)> body);

/// Gives the calling thread, one of Pollux's own, a cache in every pool until it ends.
void use_pool_caches() noexcept;

/// The same for one of the application's threads, if few enough have asked: what lies in one
/// thread's cache is lost to the others.
void request_pool_caches() noexcept;

inline constexpr std::size_t kMaxGuestCaches = 2;
/// Of one pool: the guests', the launching thread's, and the poller's or the watchdog's.
inline constexpr std::size_t kMaxCaches = kMaxGuestCaches + 2;

}  // namespace pollux::pmd
