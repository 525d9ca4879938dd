#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "base/pinned.hpp"
#include "pmd-glue/memif.hpp"
#include "pmd-glue/port.hpp"

namespace pollux::pmd::memif {

/// Stands between the memif driver and its peers on the control socket. Frames do not pass here.
///
/// The driver cannot be left to meet a peer's death alone. It unmaps the rings under a running
/// burst, it panics if a client goes before being greeted, and as a client it connects only once,
/// with a call that can block for ever. The relay hears of a death first, and tells the driver
/// only when bursts have stopped. It sleeps as long as nobody comes or goes.
class Relay : Pinned {
 public:
  /// Must call `Port::suspend` at a moment when no burst is running on the port.
  using Suspend = std::function<void(Port&)>;

  /// Takes the socket, so comes before the EAL. Throws `Error`.
  explicit Relay(const Rendezvous& rendezvous);
  ~Relay();

  /// Ports that serve on one socket share a relay.
  [[nodiscard]] bool also_serves(const Rendezvous& rendezvous) const noexcept;
  /// What the driver must be given as its socket.
  [[nodiscard]] const SocketName& inner() const noexcept { return inner_; }

  void attach(std::uint32_t id, Port& port) { ports_[id] = &port; }

  /// Connects the ports, again and again. Once stopped, leaves them suspended and disconnected.
  void run(const std::stop_token& stop, const Suspend& suspend);

 private:
  /// One peer's connection, and the matching one to the driver.
  struct Session {
    Descriptor peer;
    Descriptor driver;
    std::uint32_t id = 0;
    /// Set once the link is up.
    Port* port = nullptr;
  };

  void wait_for_news() const;
  void admit_clients();
  void call_server();
  /// These return false when the session is over.
  bool pass_from_peer(Session& session);
  bool pass_from_driver(Session& session);
  bool pass(Session& session, const ControlMessage& message, const Descriptor& to);
  void note_refusal(const std::string& reason);
  static void end(Session& session, const Suspend& suspend);

  Role role_;
  SocketName outer_;
  SocketName inner_;
  /// For peers if this is a server, and else for the driver.
  Descriptor listener_;
  Descriptor stop_event_;
  std::map<std::uint32_t, Port*> ports_;
  std::vector<Session> sessions_;
  std::chrono::steady_clock::time_point next_call_;
  std::string last_refusal_;
};

}  // namespace pollux::pmd::memif
