#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "channel/calls.hpp"
#include "channel/channel.hpp"

namespace pollux::client {

/// A client's socket to the daemon. Any thread may call it.
///
/// When the daemon goes, it tells every channel. In a forked child it acts as if that had happened,
/// and lets go of the shared memory, so that nothing the child does or destroys reaches the parent.
class Connection : Pinned {
 public:
  struct Reply {
    std::uint64_t value = 0;
    std::vector<std::byte> tail;
    std::vector<Descriptor> files;
  };

  /// An empty `path` means `POLLUX_SOCKET`, or else the default. Throws `Error`.
  explicit Connection(const std::string& path);
  ~Connection();

  [[nodiscard]] const std::vector<Ipv4>& addresses() const noexcept { return addresses_; }
  /// Differs between clients, so that their first endpoints go to different engines.
  [[nodiscard]] std::uint32_t rotation() const noexcept { return rotation_; }

  /// Throws the daemon's `Error`, or one that says that it has gone.
  Reply call(const channel::Call& call);
  /// For a verb that gives `files` of them. `map` must map them, or throw.
  template <class Map>
  void call_for_memory(const channel::Call& request, std::size_t files, Map map) {
    const std::scoped_lock lock{check_alive()};
    const Reply reply = call(request);
    try {
      check_files(reply, files);
      map(reply);
    } catch (...) {
      call({.verb = channel::Verb::mapped});
      throw;
    }
    call({.verb = channel::Verb::mapped, .port = 1});
  }
  /// For a verb that only ends something. True if the daemon says so, or has gone.
  bool call_to_end(const channel::Call& request) noexcept;
  static void check_files(const Reply& reply, std::size_t files);

  void add(const std::shared_ptr<channel::Channel>& channel);
  static void add(const std::shared_ptr<channel::Arena>& arena);

 private:
  /// Returns what guards the socket. In a child it may be locked for ever, so this comes first.
  [[nodiscard]] std::recursive_mutex& check_alive();
  [[noreturn]] void fail(const std::string& reason);
  void await_end() noexcept;
  void orphan_channels() noexcept;
  static void handle_forks();
  void disown() noexcept;

  std::string path_;
  Descriptor socket_;
  std::recursive_mutex calling_;
  std::string farewell_;
  std::vector<Ipv4> addresses_;
  std::uint32_t rotation_ = 0;
  std::atomic<bool> lost_ = false;
  std::atomic<bool> forked_ = false;
  /// Guarded by the lock that a fork takes.
  std::vector<std::weak_ptr<channel::Channel>> channels_;
  /// A union, since a child has no such thread and must not so much as destroy it.
  union Watcher {
    Watcher() : thread{} {}
    ~Watcher() {}  // NOLINT(modernize-use-equals-default): that would delete it
    std::thread thread;
  } watcher_;
};

}  // namespace pollux::client
