#include "pmd-glue/receive_interrupt.hpp"

#include <rte_ethdev.h>
#include <sys/epoll.h>

#include <array>
#include <utility>

namespace pollux::pmd {

ReceiveInterrupt::ReceiveInterrupt(std::uint16_t port, std::uint16_t queue) noexcept
    : port_{port}, queue_{queue} {
  const int source = rte_eth_dev_rx_intr_ctl_q_get_fd(port, queue);
  // A vector that the driver never filled in reads as 0.
  if (source <= 0) return;
  // Each driver's descriptor is cleared in its own way, and some never are. Edges need no clearing.
  Descriptor edges{epoll_create1(EPOLL_CLOEXEC)};
  epoll_event event{.events = EPOLLIN | EPOLLET};
  if (epoll_ctl(edges.get(), EPOLL_CTL_ADD, source, &event) == 0) edges_ = std::move(edges);
}

void ReceiveInterrupt::also_fire_on(const Descriptor& source) const noexcept {
  epoll_event event{.events = EPOLLIN | EPOLLET};
  if (edges_) epoll_ctl(edges_.get(), EPOLL_CTL_ADD, source.get(), &event);
}

void ReceiveInterrupt::enable() const noexcept {
  if (!edges_) return;
  std::array<epoll_event, 2> stale{};
  epoll_wait(edges_.get(), stale.data(), stale.size(), 0);
  // tap refuses, for its descriptor always fires.
  static_cast<void>(rte_eth_dev_rx_intr_enable(port_, queue_));
}

void ReceiveInterrupt::disable() const noexcept {
  if (edges_) static_cast<void>(rte_eth_dev_rx_intr_disable(port_, queue_));
}

}  // namespace pollux::pmd
