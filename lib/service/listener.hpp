#pragma once

#include <sys/types.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <functional>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/pinned.hpp"

namespace pollux::service {

/// The daemon's Unix socket: takes its path, accepts clients, and leaves no socket behind.
class Listener : Pinned {
 public:
  using OnClient = std::function<void(Descriptor socket)>;

  /// Listens at `path`, for the daemon's own user and for `group`. Replaces only a socket that
  /// nobody listens at. Throws `Error`.
  Listener(boost::asio::io_context& io, std::string path, std::optional<gid_t> group);
  ~Listener() { close(); }

  /// Clients that came earlier have waited for this.
  void start(OnClient on_client);
  /// Removes the socket. No other daemon can have the path until this is destroyed.
  void close() noexcept;

 private:
  void await_client();
  void accept_client();

  std::string path_;
  Descriptor lock_;
  boost::asio::posix::stream_descriptor socket_;
  boost::asio::steady_timer rest_;
  OnClient on_client_;
  bool failing_ = false;
};

}  // namespace pollux::service
