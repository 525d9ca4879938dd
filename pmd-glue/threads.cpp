#include "pmd-glue/threads.hpp"

#include <pthread.h>
#include <rte_lcore.h>

#include <atomic>
#include <string>
#include <system_error>
#include <utility>

#include <pollux/error.hpp>

namespace pollux::pmd {
namespace {

std::atomic<std::size_t> guests{0};

/// A thread's lcore id, which is its index into every pool's caches.
class Registration : Pinned {
 public:
  explicit Registration(bool guest) noexcept : guest_{guest} {
    // Without an id the thread still works, only more slowly.
    (void)rte_thread_register();
  }
  ~Registration() {
    rte_thread_unregister();
    if (guest_) --guests;
  }

 private:
  bool guest_;
};

void register_until_exit(bool guest) noexcept {
  thread_local const Registration registration{guest};
}

}  // namespace

Cpus this_thread_cpus() noexcept {
  Cpus cpus{};
  pthread_getaffinity_np(pthread_self(), sizeof cpus, &cpus);
  return cpus;
}

void move_this_thread(const Cpus& cpus) noexcept {
  pthread_setaffinity_np(pthread_self(), sizeof cpus, &cpus);
}

SignalBlock::SignalBlock() noexcept {
  sigset_t blocked;
  sigfillset(&blocked);
  // The EAL catches SIGBUS to learn that hugepages have run out.
  for (const int fault : {SIGBUS, SIGSEGV, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &before_);
}

SignalBlock::~SignalBlock() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

std::jthread start_thread(const char* name, const Cpus& cpus,
                          std::function<void(const std::stop_token&)> body) {
  const SignalBlock block;
  try {
    return std::jthread{[name, cpus, body = std::move(body)](const std::stop_token& stop) {
      pthread_setname_np(pthread_self(), name);
      move_this_thread(cpus);
      body(stop);
    }};
  } catch (const std::system_error& error) {
    throw Error{std::string{"cannot start a thread ("} + error.what() + "): raise ulimit -u"};
  }
}

void use_pool_caches() noexcept { register_until_exit(false); }

void request_pool_caches() noexcept {
  if (rte_lcore_id() != LCORE_ID_ANY) return;
  if (guests++ < kMaxGuestCaches) return register_until_exit(true);
  --guests;
}

}  // namespace pollux::pmd
