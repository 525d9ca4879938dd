#pragma once

#include <boost/asio/io_context.hpp>

#include <functional>
#include <memory>

#include "base/descriptor.hpp"
#include "channel/host.hpp"
#include "service/policy.hpp"

namespace pollux::service {

/// The daemon's clients. All of its work is done in the one thread that runs `io`.
class Server : Pinned {
 public:
  /// `host`'s engines must have polling threads.
  Server(boost::asio::io_context& io, std::shared_ptr<channel::Host> host, Policy policy);
  /// Detaches all clients.
  ~Server();

  /// Serves a `SOCK_SEQPACKET` connection that has just been accepted.
  void adopt(Descriptor socket);

  /// Refuses new sends and endpoints, and calls `done` once what was sent has ended and what was
  /// received is in its client's memory, or after `timeout`.
  void drain(Duration timeout, std::function<void()> done);

 private:
  class Clients;
  std::unique_ptr<Clients> clients_;
};

}  // namespace pollux::service
