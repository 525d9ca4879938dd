#include "client/connection.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <set>
#include <system_error>

#include <pollux/error.hpp>
#include <pollux/node.hpp>

#include "base/bytes.hpp"
#include "base/socket_path.hpp"

namespace pollux::client {
namespace {

using channel::Answer;

/// How long a daemon may take to greet a client.
constexpr timeval kGreetingTimeout{.tv_sec = 10};

/// What a fork must know of.
struct Inheritance {
  std::mutex lock;
  std::set<Connection*> connections;
  std::vector<std::weak_ptr<channel::Arena>> arenas;
};

Inheritance& inheritance() {
  // Never destroyed, for a node in a static variable may outlive it.
  static auto* const all = new Inheritance;
  return *all;
}

void set_timeouts(const Descriptor& socket, const timeval& timeout) noexcept {
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(socket.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
}

Descriptor connect_to(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    throw UsageError{"the socket's path has " + std::to_string(path.size()) +
                     " bytes: use one of under " + std::to_string(sizeof address.sun_path)};
  }
  path.copy(&address.sun_path[0], path.size());
  Descriptor socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
  if (socket) set_timeouts(socket, kGreetingTimeout);
  if (socket &&
      connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return socket;
  const int error = errno;
  if (error == EACCES || error == EPERM) {
    throw Error{"no permission to use polluxd at " + path +
                ": join the group that owns that socket"};
  }
  throw Error{"no polluxd answers at " + path + " (" + std::generic_category().message(error) +
              "): start it, name its socket with --socket or POLLUX_SOCKET, or give --interface or "
              "EAL arguments to launch an engine"};
}

/// The application's signals are for its own threads.
template <class Body>
std::thread start_without_signals(Body body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> guard{&before, restore};
  return std::thread{body};
}

template <class T>
void remember(std::vector<std::weak_ptr<T>>& all, const std::shared_ptr<T>& item) {
  if (all.size() == all.capacity())
    std::erase_if(all, [](const auto& own) { return own.expired(); });
  all.push_back(item);
}

}  // namespace

Connection::Connection(const std::string& path)
    : path_{socket_or_default(path)}, socket_{connect_to(path_)} {
  const Reply greeting = call({.verb = channel::Verb::hello});
  set_timeouts(socket_, {});
  rotation_ = static_cast<std::uint32_t>(greeting.value);
  for (std::size_t at = 0; at + sizeof(Ipv4) <= greeting.tail.size(); at += sizeof(Ipv4)) {
    addresses_.push_back(load<Ipv4>(&greeting.tail[at]));
  }
  handle_forks();
  const std::scoped_lock lock{inheritance().lock};
  watcher_.thread = start_without_signals([this] { await_end(); });
  inheritance().connections.insert(this);
}

Connection::~Connection() {
  if (forked_) return;
  shutdown(socket_.get(), SHUT_RDWR);
  watcher_.thread.join();
  const std::scoped_lock lock{inheritance().lock};
  inheritance().connections.erase(this);
}

std::recursive_mutex& Connection::check_alive() {
  if (forked_) throw Error{"this node belongs to the parent process: attach again after a fork"};
  return calling_;
}

void Connection::fail(const std::string& reason) {
  if (farewell_.empty()) farewell_ = reason;
  shutdown(socket_.get(), SHUT_RDWR);
  orphan_channels();
  throw Error{farewell_};
}

Connection::Reply Connection::call(const channel::Call& call) {
  const std::scoped_lock lock{check_alive()};
  // If that fails, the daemon may still have left its reason.
  static_cast<void>(
      channel::send_message(socket_, std::as_bytes(std::span{&call, 1}), {}, {}, true));
  Reply reply{.tail = std::vector<std::byte>(channel::kLargestAnswer)};
  const std::size_t size = channel::receive_message(socket_, reply.tail, reply.files).value_or(0);
  if (size < sizeof(Answer))
    fail("polluxd at " + path_ + " has gone or does not answer: start it, and attach again");
  const auto answer = load<Answer>(reply.tail.data());
  reply.value = answer.value;
  reply.tail.resize(size);
  reply.tail.erase(reply.tail.begin(), reply.tail.begin() + sizeof answer);
  if (answer.outcome == Answer::Outcome::ok) return reply;
  const std::string text{as_text(reply.tail)};
  if (answer.outcome == Answer::Outcome::usage_error) throw UsageError{text};
  if (answer.outcome == Answer::Outcome::error) throw Error{text};
  fail("polluxd at " + path_ + " will not serve this process: " + text);
}

void Connection::check_files(const Reply& reply, std::size_t files) {
  if (reply.files.size() != files)
    throw Error{"cannot take polluxd's descriptors: raise this process's limit on open files"};
}

bool Connection::call_to_end(const channel::Call& request) noexcept {
  try {
    return lost_ || call(request).value != 0;
  } catch (const std::exception&) {
    return true;
  }
}

void Connection::add(const std::shared_ptr<channel::Channel>& channel) {
  const std::scoped_lock lock{inheritance().lock};
  remember(channels_, channel);
  if (lost_) channel->orphan();
}

void Connection::add(const std::shared_ptr<channel::Arena>& arena) {
  const std::scoped_lock lock{inheritance().lock};
  remember(inheritance().arenas, arena);
}

void Connection::await_end() noexcept {
  pollfd end{socket_.get(), POLLRDHUP, 0};
  while (poll(&end, 1, -1) < 1) {
  }
  orphan_channels();
}

void Connection::orphan_channels() noexcept {
  const std::scoped_lock lock{inheritance().lock};
  lost_ = true;
  for (const auto& own : channels_) {
    if (const auto channel = own.lock()) channel->orphan();
  }
}

void Connection::handle_forks() {
  const auto in_child = [] {
    Inheritance& all = inheritance();
    for (Connection* const connection : all.connections) connection->disown();
    all.connections.clear();
    for (const auto& own : all.arenas) {
      if (const auto arena = own.lock()) arena->disown();
    }
    all.lock.unlock();
  };
  [[maybe_unused]] static const int registered = pthread_atfork(
      [] { inheritance().lock.lock(); }, [] { inheritance().lock.unlock(); }, in_child);
}

void Connection::disown() noexcept {
  forked_ = lost_ = true;
  socket_ = {};
  for (const auto& own : channels_) {
    if (const auto channel = own.lock()) channel->disown();
  }
}

}  // namespace pollux::client
