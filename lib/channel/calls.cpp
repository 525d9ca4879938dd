#include "channel/calls.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "base/bytes.hpp"

namespace pollux::channel {
namespace {

struct alignas(cmsghdr) FileRoom {
  std::array<std::byte, CMSG_SPACE(kMostFiles * sizeof(int))> bytes{};
};

template <class SystemCall>
ssize_t despite_signals(SystemCall call) noexcept {
  ssize_t result = 0;
  do {
    result = call();
  } while (result < 0 && errno == EINTR);
  return result;
}

}  // namespace

bool send_message(const Descriptor& socket, Bytes head, Bytes tail, std::span<const int> files,
                  bool wait) noexcept {
  std::array<iovec, 2> parts{{{const_cast<std::byte*>(head.data()), head.size()},
                              {const_cast<std::byte*>(tail.data()), tail.size()}}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  FileRoom room;
  if (!files.empty()) {
    message.msg_control = &room;
    message.msg_controllen = CMSG_SPACE(files.size_bytes());
    cmsghdr* const header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(files.size_bytes());
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), files.data(), files.size_bytes());
  }
  const int flags = MSG_NOSIGNAL | (wait ? 0 : MSG_DONTWAIT);
  return despite_signals([&] { return sendmsg(socket.get(), &message, flags); }) > 0;
}

std::optional<std::size_t> receive_message(const Descriptor& socket, std::span<std::byte> room,
                                           std::vector<Descriptor>& files) {
  iovec part{room.data(), room.size()};
  FileRoom control;
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  const auto receive = [&] { return recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC); };
  ssize_t size = despite_signals(receive);
  // A peer that closes with a call unread causes this error, ahead of its last answer.
  if (size < 0 && errno == ECONNRESET) size = despite_signals(receive);
  if (size <= 0) return std::nullopt;
  if (cmsghdr* const header = CMSG_FIRSTHDR(&message);
      header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    const auto* const numbers = reinterpret_cast<const std::byte*>(CMSG_DATA(header));
    for (std::size_t at = 0; at < header->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
      files.emplace_back(load<int>(numbers + at));
    }
  }
  return static_cast<std::size_t>(size);
}

}  // namespace pollux::channel
