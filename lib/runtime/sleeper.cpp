#include "runtime/sleeper.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include <pollux/error.hpp>

#include "base/backoff.hpp"

namespace pollux::runtime {
namespace {

Descriptor checked(int made) {
  if (made < 0) throw Error{"the process has run out of file descriptors: raise ulimit -n"};
  return Descriptor{made};
}

Descriptor make_bell() { return checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)); }

}  // namespace

Sleeper::Sleeper() : bell_{make_bell()}, lent_bells_{checked(epoll_create1(EPOLL_CLOEXEC))} {}

std::shared_ptr<const Descriptor> Sleeper::lend_bell() {
  // Closing would leave it in the set, for the borrower has it open too.
  const auto take_back = [this](const Descriptor* lent) {
    epoll_ctl(lent_bells_.get(), EPOLL_CTL_DEL, lent->get(), nullptr);
    delete lent;
  };
  std::shared_ptr<const Descriptor> bell{new Descriptor{make_bell()}, take_back};
  epoll_event edges{.events = EPOLLIN | EPOLLET};
  if (epoll_ctl(lent_bells_.get(), EPOLL_CTL_ADD, bell->get(), &edges) != 0)
    throw Error{"cannot watch one more descriptor: raise fs.epoll.max_user_watches"};
  if (!has_lent_.exchange(true)) wake();
  return bell;
}

void Sleeper::wake() noexcept {
  // Both sides exchange, so that either we see it lying or its last look sees our work.
  if (!lying_.exchange(false, std::memory_order_acq_rel)) return;
  eventfd_write(bell_.get(), 1);
  note_woken();
}

void Sleeper::lie_down(std::span<const int> interrupts) {
  watched_.assign({{.fd = bell_.get(), .events = POLLIN}});
  if (has_lent_) {
    // Old rings are forgotten here, where nobody waits for it. Any beyond these end the next nap.
    std::array<epoll_event, 256> rings{};
    epoll_wait(lent_bells_.get(), rings.data(), rings.size(), 0);
    watched_.push_back({.fd = lent_bells_.get(), .events = POLLIN});
  }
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
