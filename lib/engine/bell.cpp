#include "engine/bell.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include <pollux/error.hpp>

#include "base/backoff.hpp"

namespace pollux::engine {

using Sleep = channel::Channel::Sleep;

Descriptor Bell::wire() {
  // Not an eventfd: whoever shares one can make a write to it block.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    throw Error{"cannot make a descriptor to wait on (" + std::generic_category().message(errno) +
                "): raise the limit on open files"};
  }
  socket_ = Descriptor{ends[0]};
  // Nothing may be sent back, least of all descriptors for us to close.
  shutdown(ends[0], SHUT_RD);
  touch();
  return Descriptor{ends[1]};
}

[[gnu::noinline]] void Bell::check_each(Touched& touched) noexcept {
  while (!touched.empty()) take_front(touched).check();
}

void Bell::check() noexcept {
  channel::Channel::Doorbell& doorbell = channel_.doorbell();
  // A write, so that it is ordered with the one in `arm`: either we see that the application
  // sleeps, or it sees what we have just published.
  const auto sleep = static_cast<Sleep>(doorbell.sleep.fetch_or(0, std::memory_order_acq_rel));
  if (sleep == Sleep::until_room || (sleep == Sleep::until_report && has_unread())) return ring();
  const Duration watchdog = channel_.facts().options.watchdog;
  if (timing_ || sleep == Sleep::rung || watchdog == kForever || !has_unread()) return;
  timing_ = true;
  polls_ = doorbell.polls.load(std::memory_order_relaxed);
  scheduler_.expire_by(*this, deadline_after(scheduler_.read_clock(), watchdog));
}

void Bell::expire() noexcept {
  timing_ = false;
  if (channel_.doorbell().polls.load(std::memory_order_relaxed) == polls_ && has_unread()) {
    ring();
  } else {
    touch();
  }
}

void Bell::ring() noexcept {
  constexpr auto kRung = std::to_underlying(Sleep::rung);
  if (channel_.doorbell().sleep.exchange(kRung, std::memory_order_acq_rel) == kRung) return;
  const char byte = 0;
  // It fails only if the application has gone, or has yet to read earlier rings.
  static_cast<void>(send(socket_.get(), &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL));
  note_woken();
}

}  // namespace pollux::engine
