#include "channel/channel.hpp"

#include <sys/socket.h>

namespace pollux::channel {

void Channel::orphan() const noexcept {
  signals().orphaned.store(true);
  Cause none = Cause::none;
  group_signals().ending.compare_exchange_strong(none, Cause::daemon_lost);
  refuse_sends();
  // The daemon's end woke the application too early, and an edge-triggered epoll needs a new edge.
  if (const int doorbell = doorbell_fd_.load(); doorbell >= 0) shutdown(doorbell, SHUT_RDWR);
}

void Channel::disown() noexcept {
  // The socket is the parent's too.
  doorbell_fd_.store(-1);
  memory_.disown();
  for (const auto& outbox : outboxes_) outbox->disown();
  orphan();
}

}  // namespace pollux::channel
