#include "pmd-glue/memif_socket.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include <pollux/error.hpp>

namespace pollux::pmd::memif {
namespace {

constexpr int kFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

/// Calls `bind` or `connect`.
bool aim(decltype(connect) call, const Descriptor& socket, const SocketName& name) noexcept {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length =
      name.text.copy(address.sun_path + (name.abstract ? 1 : 0), SocketName::kMaxLength);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), size) == 0;
}

bool is_abandoned_file(const SocketName& name) noexcept {
  struct stat status{};
  if (name.abstract || lstat(name.text.c_str(), &status) != 0 || !S_ISSOCK(status.st_mode)) {
    return false;
  }
  // A live server refuses a socket of the wrong type with another error, and is not disturbed.
  const Descriptor probe{socket(AF_UNIX, SOCK_DGRAM | kFlags, 0)};
  return !aim(connect, probe, name) && errno == ECONNREFUSED;
}

template <class Field>
Field field_at(const ControlMessage& message, std::size_t offset) noexcept {
  Field field{};
  std::memcpy(&field, message.bytes.data() + offset, sizeof field);
  return field;
}

/// What `sendmsg` and `recvmsg` take: the bytes, and room for one descriptor.
struct Envelope {
  explicit Envelope(const ControlMessage& message) noexcept
      : contents{const_cast<char*>(message.bytes.data()), message.bytes.size()} {}

  iovec contents;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &contents,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = CMSG_LEN(sizeof(int))};
};

}  // namespace

ControlMessage::Type ControlMessage::type() const noexcept { return field_at<Type>(*this, 0); }

std::uint32_t ControlMessage::port_id() const noexcept { return field_at<std::uint32_t>(*this, 4); }

std::string ControlMessage::reason() const {
  const char* const begin = bytes.data() + 6;
  return {begin, std::find_if(begin, begin + 96, [](char c) { return c < ' ' || c > '~'; })};
}

Descriptor listen_on(const SocketName& name) {
  if (is_abandoned_file(name)) remove_file(name);
  Descriptor listener{socket(AF_UNIX, SOCK_SEQPACKET | kFlags, 0)};
  if (listener && aim(bind, listener, name) && listen(listener.get(), SOMAXCONN) == 0) {
    return listener;
  }
  const int error = errno;
  throw Error{
      "memif cannot listen on '" + name.text + "' (" + std::generic_category().message(error) +
      "): " + (error == EADDRINUSE ? "stop the other server, or " : "") + "give another socket="};
}

void remove_file(const SocketName& name) noexcept {
  if (!name.abstract) unlink(name.text.c_str());
}

Descriptor connect_to(const SocketName& name) noexcept {
  Descriptor client{socket(AF_UNIX, SOCK_SEQPACKET | kFlags, 0)};
  return aim(connect, client, name) ? std::move(client) : Descriptor{};
}

Descriptor accept_from(const Descriptor& listener) noexcept {
  return Descriptor{accept4(listener.get(), nullptr, nullptr, kFlags)};
}

bool leads_to_this_process(const Descriptor& socket) noexcept {
  ucred other{};
  socklen_t size = sizeof other;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &other, &size) == 0 &&
         other.pid == getpid();
}

bool wait_readable(const Descriptor& socket, std::chrono::milliseconds timeout) noexcept {
  pollfd watched{.fd = socket.get(), .events = POLLIN};
  return poll(&watched, 1, static_cast<int>(timeout.count())) > 0;
}

std::optional<ControlMessage> receive(const Descriptor& socket) noexcept {
  ControlMessage message;
  Envelope envelope{message};
  const ssize_t size = recvmsg(socket.get(), &envelope.header, MSG_CMSG_CLOEXEC);
  if (size < 0) return std::nullopt;
  if (const cmsghdr* control = CMSG_FIRSTHDR(&envelope.header);
      control != nullptr && control->cmsg_type == SCM_RIGHTS) {
    int attached = -1;
    std::memcpy(&attached, CMSG_DATA(control), sizeof attached);
    message.attachment = Descriptor{attached};
  }
  if (static_cast<std::size_t>(size) != message.bytes.size()) return std::nullopt;
  return message;
}

bool send(const Descriptor& socket, const ControlMessage& message) noexcept {
  Envelope envelope{message};
  if (message.attachment) {
    const cmsghdr control{
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int attached = message.attachment.get();
    std::memcpy(envelope.control.data(), &control, sizeof control);
    std::memcpy(envelope.control.data() + CMSG_LEN(0), &attached, sizeof attached);
  } else {
    envelope.header.msg_controllen = 0;
  }
  return sendmsg(socket.get(), &envelope.header, MSG_NOSIGNAL) > 0;
}

void stop_sending(const Descriptor& socket) noexcept { shutdown(socket.get(), SHUT_WR); }

}  // namespace pollux::pmd::memif
