#include "interrupt.hpp"

#include <atomic>
#include <csignal>

namespace pollux::perf {
namespace {

std::atomic<bool>& flag() noexcept {
  static constinit std::atomic<bool> raised{false};
  return raised;
}

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM}) {
    static_cast<void>(std::signal(signal, [](int /*signal*/) { flag() = true; }));
  }
}

bool interrupted() noexcept { return flag(); }

}  // namespace pollux::perf
