#include "service/hang_up.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <exception>
#include <thread>
#include <utility>

namespace pollux::service {
namespace {

/// `SO_PASSRIGHTS`, which older headers lack.
constexpr int kPassRights = 83;

void set_option(int socket, int option, int value) noexcept {
  setsockopt(socket, SOL_SOCKET, option, &value, sizeof value);
}

}  // namespace

void refuse_descriptors(int listener) noexcept { set_option(listener, kPassRights, 0); }

Next peek(const Descriptor& socket) noexcept {
  msghdr message{};
  // A reset is reported once, ahead of what is unread.
  ssize_t size = 0;
  do {
    size = recvmsg(socket.get(), &message, MSG_PEEK | MSG_DONTWAIT);
  } while (size < 0 && errno == ECONNRESET);
  if (size < 0) return Next::nothing_yet;
  return (message.msg_flags & MSG_CTRUNC) != 0 ? Next::descriptors : Next::plain;
}

void hang_up(Descriptor socket, std::shared_ptr<void> lease) noexcept {
  shutdown(socket.get(), SHUT_RDWR);
  // Every message now looks as if it had descriptors, even an empty one. The end does not.
  set_option(socket.get(), SO_PASSCRED, 1);
  if (peek(socket) == Next::plain) return;
  const int number = socket.release();
  try {
    std::thread{[number, lease = std::move(lease)] { close(number); }}.detach();
  } catch (const std::exception&) {
    // To lose a descriptor is better than to wait.
  }
}

}  // namespace pollux::service
