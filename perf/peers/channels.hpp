#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <zmq.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>

#include "lib/base/descriptor.hpp"

// Two ways to pass messages whose size both ends know. Every call throws if it fails.
namespace pollux::perf {

struct Meeting {
  std::string address;
  std::uint16_t port = 7000;
  bool serves = false;
  std::size_t message_bytes = 32;
};

template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error{errno, std::generic_category(), call};
  return result;
}

/// The kernel's TCP, with one call for each message and a receiver that never sleeps.
class TcpChannel {
 public:
  explicit TcpChannel(const Meeting& meeting)
      : socket_{checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")} {
    const sockaddr_in place{.sin_family = AF_INET,
                            .sin_port = htons(meeting.port),
                            .sin_addr = {inet_addr(meeting.address.c_str())}};
    const auto* const name = reinterpret_cast<const sockaddr*>(&place);
    if (meeting.serves) {
      checked(::bind(socket_.get(), name, sizeof place), "bind");
      checked(::listen(socket_.get(), 1), "listen");
      socket_ = Descriptor{checked(::accept(socket_.get(), nullptr, nullptr), "accept")};
    } else {
      checked(::connect(socket_.get(), name, sizeof place), "connect");
    }
  }

  /// Otherwise the kernel may gather small messages, which suits a stream.
  void send_at_once() {
    const int on = 1;
    checked(::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  }

  void send(std::span<const std::byte> rest) {
    while (!rest.empty()) {
      const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
      rest = rest.subspan(static_cast<std::size_t>(checked(sent, "send")));
    }
  }

  void receive(std::span<std::byte> rest) {
    while (!rest.empty()) {
      const ssize_t got = ::recv(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT);
      if (got == 0) throw std::runtime_error{"the other end has gone"};
      if (got < 0 && errno == EAGAIN) continue;
      rest = rest.subspan(static_cast<std::size_t>(checked(got, "recv")));
    }
  }

 private:
  Descriptor socket_;
};

/// A pair of ZeroMQ sockets over TCP. It waits asleep, which leaves the core to its I/O thread.
class ZeroMqChannel {
 public:
  explicit ZeroMqChannel(const Meeting& meeting) {
    // Its own limit of 1,000 messages holds back a stream of small ones.
    const auto queued = static_cast<int>(
        std::clamp<std::size_t>(kQueuedBytes / meeting.message_bytes, 2, kMostQueued));
    for (const int limit : {ZMQ_SNDHWM, ZMQ_RCVHWM}) {
      checked(zmq_setsockopt(socket_.get(), limit, &queued, sizeof queued), "zmq_setsockopt");
    }
    const std::string place = "tcp://" + meeting.address + ":" + std::to_string(meeting.port);
    checked((meeting.serves ? zmq_bind : zmq_connect)(socket_.get(), place.c_str()), "zmq");
  }

  /// It always does.
  static void send_at_once() noexcept {}

  void send(std::span<const std::byte> message) {
    checked(zmq_send(socket_.get(), message.data(), message.size(), 0), "zmq_send");
  }

  void receive(std::span<std::byte> message) {
    checked(zmq_recv(socket_.get(), message.data(), message.size(), 0), "zmq_recv");
  }

 private:
  static constexpr std::size_t kQueuedBytes = std::size_t{8} << 20U;
  static constexpr std::size_t kMostQueued = 100'000;
  using Handle = std::unique_ptr<void, int (*)(void*)>;

  Handle context_{zmq_ctx_new(), zmq_ctx_term};
  Handle socket_{zmq_socket(context_.get(), ZMQ_PAIR), zmq_close};
};

}  // namespace pollux::perf
