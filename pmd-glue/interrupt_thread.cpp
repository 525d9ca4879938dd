#include "pmd-glue/interrupt_thread.hpp"

#include <rte_interrupts.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace pollux::pmd {
namespace {

using namespace std::chrono_literals;

/// The thread comes at once, unless this is a forked child, which has none.
constexpr auto kPatience = 2s;

std::atomic<bool> parked{false};

/// The EAL holds no lock while a callback runs.
[[noreturn]] void park(void* /*argument*/) {
  parked = true;
  for (;;) pause();
}

}  // namespace

void park_interrupt_thread() noexcept {
  if (parked) return;
  rte_intr_handle* const handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
  // Readable from the start, and never closed: the EAL aborts on a source without its descriptor.
  const bool called = rte_intr_fd_set(handle, eventfd(1, EFD_CLOEXEC)) == 0 &&
                      rte_intr_type_set(handle, RTE_INTR_HANDLE_EXT) == 0 &&
                      rte_intr_callback_register(handle, park, nullptr) == 0;
  rte_intr_instance_free(handle);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (called && !parked && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(100us);
  }
}

}  // namespace pollux::pmd
