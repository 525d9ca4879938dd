#include "client/doorbell.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

namespace pollux::client {

Doorbell::Doorbell(const Attachment& attachment) : shared_{attachment.channel->doorbell()} {
  attachment.driver->control([&](channel::Control& engine) {
    fd_ = attachment.channel->keep_doorbell(engine.doorbell(*attachment.channel));
  });
}

void Doorbell::arm(bool for_room) noexcept {
  set(for_room ? Sleep::until_room : Sleep::until_report);
}

void Doorbell::set(Sleep sleep) noexcept {
  // Pairs with `engine::Bell::check`.
  const auto before = static_cast<Sleep>(
      shared_.sleep.exchange(std::to_underlying(sleep), std::memory_order_acq_rel));
  if (before == Sleep::rung) ++unheard_;
  if (unheard_ == 0) return;
  // No more than are owed: a further byte would be the ring for this very sleep.
  std::array<char, 16> bytes{};
  const ssize_t count = recv(fd(), bytes.data(), std::min(unheard_, bytes.size()), MSG_DONTWAIT);
  if (count > 0) unheard_ -= static_cast<std::size_t>(count);
}

void Doorbell::sleep(Duration timeout) const noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  const timespec time{seconds.count(), (timeout - seconds).count()};
  pollfd bell{fd(), POLLIN, 0};
  ppoll(&bell, 1, &time, nullptr);
}

}  // namespace pollux::client
