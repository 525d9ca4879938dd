#include "service/listener.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <system_error>
#include <utility>

#include <pollux/error.hpp>

#include "service/hang_up.hpp"

namespace pollux::service {
namespace {

constexpr mode_t kOwnerOnly = 0600;
constexpr mode_t kOwnerAndGroup = 0660;
constexpr mode_t kFolderMode = 0755;
constexpr std::chrono::milliseconds kRestAfterFailure{100};
constexpr auto kGiveAnotherPath = "give --socket a path in a folder that this user may write to";

[[noreturn]] void fail_to(const char* action, const std::string& path, const char* fix) {
  const std::string cause = std::generic_category().message(errno);
  throw Error{fmt::format("cannot {} {} ({}): {}", action, path, cause, fix)};
}

sockaddr_un address_of(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    throw UsageError{fmt::format("--socket has {} bytes: give a path of under {}", path.size(),
                                 sizeof address.sun_path)};
  }
  path.copy(&address.sun_path[0], path.size());
  return address;
}

int open_socket() {
  const int made = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (made < 0) fail_to("make", "a Unix socket", "raise the limit on open files");
  return made;
}

/// Clients must be able to pass through a new folder, and not to write to it, whatever the umask.
void make_folders(const std::filesystem::path& folder) {
  std::filesystem::path way;
  for (const auto& name : folder) {
    way /= name;
    if (access(way.c_str(), F_OK) == 0) continue;
    if (mkdir(way.c_str(), kFolderMode) == 0) {
      chmod(way.c_str(), kFolderMode);
    } else if (errno != EEXIST) {
      fail_to("make the folder", way, kGiveAnotherPath);
    }
  }
}

/// The file is never removed: two daemons could then each lock a different one.
Descriptor lock_beside(const std::string& path) {
  const std::string name = path + ".lock";
  Descriptor lock{open(name.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, kOwnerOnly)};
  if (!lock) fail_to("open", name, kGiveAnotherPath);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) fail_to("lock", name, kGiveAnotherPath);
  throw Error{"another polluxd is running at " + path + ": stop it, or give another --socket"};
}

void remove_if_stale(const std::string& path, const sockaddr_un& address) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return;
  if (!S_ISSOCK(status.st_mode))
    throw Error{path + " exists and is no socket: move it away, or give another --socket"};
  // The lock says nothing of other programs, nor of a daemon whose lock file was deleted.
  const Descriptor probe{open_socket()};
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
      errno != ECONNREFUSED) {
    throw Error{path + " is in use by another program: stop it, or give another --socket"};
  }
  if (unlink(path.c_str()) != 0) fail_to("remove the stale socket", path, kGiveAnotherPath);
}

}  // namespace

Listener::Listener(boost::asio::io_context& io, std::string path, std::optional<gid_t> group)
    : path_{std::move(path)}, socket_{io}, rest_{io} {
  const sockaddr_un address = address_of(path_);
  make_folders(std::filesystem::path{path_}.parent_path());
  lock_ = lock_beside(path_);
  remove_if_stale(path_, address);

  socket_.assign(open_socket());
  const int number = socket_.native_handle();
  refuse_descriptors(number);
  // Linux gives the file the socket's own mode, so it is closed to all until it has its group.
  if (fchmod(number, kOwnerOnly) != 0 ||
      bind(number, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    fail_to("make the socket", path_, kGiveAnotherPath);
  }
  try {
    if (group && lchown(path_.c_str(), static_cast<uid_t>(-1), *group) != 0)
      fail_to("set the group of", path_, "give --socket-group one that this user is in");
    if (chmod(path_.c_str(), kOwnerAndGroup) != 0 || listen(number, SOMAXCONN) != 0)
      fail_to("listen at", path_, kGiveAnotherPath);
  } catch (const Error&) {
    close();
    throw;
  }
}

void Listener::start(OnClient on_client) {
  on_client_ = std::move(on_client);
  await_client();
}

void Listener::close() noexcept {
  if (!socket_.is_open()) return;
  unlink(path_.c_str());
  boost::system::error_code ignored;
  static_cast<void>(socket_.close(ignored));
}

void Listener::await_client() {
  const auto resume = [this](const boost::system::error_code& error) {
    if (!error && socket_.is_open()) accept_client();
  };
  if (failing_) {
    // The client is still in the queue, so waiting for one would return at once.
    rest_.expires_after(kRestAfterFailure);
    rest_.async_wait(resume);
  } else {
    socket_.async_wait(boost::asio::posix::stream_descriptor::wait_read, resume);
  }
}

void Listener::accept_client() {
  try {
    Descriptor client{accept4(socket_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (client) {
      on_client_(std::move(client));
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
      throw std::system_error{errno, std::generic_category()};
    }
    failing_ = false;
  } catch (const std::exception& error) {
    if (!std::exchange(failing_, true)) {
      spdlog::warn("cannot take new clients for now ({}): raise the daemon's limits", error.what());
    }
  }
  await_client();
}

}  // namespace pollux::service
