#include "pmd-glue/memif_relay.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <pollux/error.hpp>

#include "pmd-glue/log.hpp"

namespace pollux::pmd::memif {
namespace {

using namespace std::chrono_literals;
using Type = ControlMessage::Type;

/// Between a client's calls. One that is refused costs both ends a handshake.
constexpr std::chrono::milliseconds kCallAgain = 10ms;
constexpr std::chrono::milliseconds kCallAgainAfterRefusal = 100ms;
/// The driver answers from the EAL's interrupt thread, at once unless the machine is overloaded.
constexpr std::chrono::milliseconds kDriverPatience = 5s;
/// Connections beyond one a port, which are all to be refused.
constexpr std::size_t kSpareSessions = 16;

}  // namespace

Relay::Relay(const Rendezvous& rendezvous)
    : role_{rendezvous.role},
      outer_{rendezvous.socket},
      inner_{inner_socket(rendezvous)},
      listener_{listen_on(role_ == Role::server ? outer_ : inner_)},
      stop_event_{eventfd(0, EFD_CLOEXEC)} {
  if (!stop_event_) throw Error{"this process is out of file descriptors: raise ulimit -n"};
  remove_file(inner_);  // A dead server's.
}

Relay::~Relay() {
  if (role_ == Role::server) remove_file(outer_);
}

bool Relay::also_serves(const Rendezvous& rendezvous) const noexcept {
  return role_ == Role::server && rendezvous.role == Role::server && rendezvous.socket == outer_;
}

void Relay::run(const std::stop_token& stop, const Suspend& suspend) {
  const std::stop_callback wake{stop, [this] { eventfd_write(stop_event_.get(), 1); }};
  if (role_ == Role::server) {
    for (const auto& [id, port] : ports_) (void)port->restart();
  }
  while (!stop.stop_requested()) {
    role_ == Role::server ? admit_clients() : call_server();
    wait_for_news();
    for (Session& session : sessions_) {
      if (!pass_from_peer(session) || !pass_from_driver(session)) end(session, suspend);
    }
    std::erase_if(sessions_, [](const Session& session) { return !session.peer; });
  }
  for (Session& session : sessions_) end(session, suspend);
  sessions_.clear();
}

void Relay::wait_for_news() const {
  std::vector<pollfd> watched{{.fd = stop_event_.get(), .events = POLLIN}};
  if (role_ == Role::server) watched.push_back({.fd = listener_.get(), .events = POLLIN});
  for (const Session& session : sessions_) {
    watched.push_back({.fd = session.peer.get(), .events = POLLIN});
    watched.push_back({.fd = session.driver.get(), .events = POLLIN});
  }
  const bool calling = role_ == Role::client && sessions_.empty();
  poll(watched.data(), watched.size(), calling ? static_cast<int>(kCallAgain.count()) : -1);
}

void Relay::admit_clients() {
  // One at a time: the driver's own backlog has no room for more.
  Descriptor peer = accept_from(listener_);
  if (!peer || sessions_.size() >= ports_.size() + kSpareSessions) return;
  Descriptor driver = connect_to(inner_);
  if (!driver) return;
  (void)wait_readable(driver, kDriverPatience);
  sessions_.push_back({std::move(peer), std::move(driver)});
}

void Relay::call_server() {
  if (!sessions_.empty() || std::chrono::steady_clock::now() < next_call_) return;
  Descriptor peer = connect_to(outer_);
  if (!peer) return;
  next_call_ = std::chrono::steady_clock::now() + kCallAgain;
  if (!ports_.begin()->second->restart()) return;
  while (Descriptor driver = accept_from(listener_)) {
    if (!leads_to_this_process(driver)) continue;
    sessions_.push_back({std::move(peer), std::move(driver)});
    return;
  }
}

bool Relay::pass_from_peer(Session& session) {
  if (!wait_readable(session.peer, 0ms)) return true;
  const std::optional<ControlMessage> message = receive(session.peer);
  // Once the link is up, any message would make the driver disconnect.
  if (!message || session.port != nullptr) return false;
  if (message->type() != Type::disconnect) return pass(session, *message, session.driver);
  note_refusal(message->reason());
  return false;
}

bool Relay::pass_from_driver(Session& session) {
  if (!wait_readable(session.driver, 0ms)) return true;
  const std::optional<ControlMessage> message = receive(session.driver);
  return message && pass(session, *message, session.peer);
}

bool Relay::pass(Session& session, const ControlMessage& message, const Descriptor& to) {
  if (!send(to, message)) return false;
  if (message.type() == Type::init) session.id = message.port_id();
  if (message.type() != Type::connected) return true;

  const auto found = ports_.find(session.id);
  if (found == ports_.end()) return false;
  Port& port = *found->second;
  // The driver now either raises the link or hangs up.
  while (!port.link_is_up()) {
    if (wait_readable(session.driver, 1ms)) return false;
  }
  session.port = &port;
  port.resume();
  last_refusal_.clear();
  log(Severity::debug, port.name() + " is connected");
  return true;
}

void Relay::note_refusal(const std::string& reason) {
  if (role_ == Role::server) return;
  next_call_ = std::chrono::steady_clock::now() + kCallAgainAfterRefusal;
  if (std::exchange(last_refusal_, reason) == reason) return;
  log(Severity::warning, "the memif server at '" + outer_.text + "' refuses " +
                             ports_.begin()->second->name() + " (" + reason +
                             "): check id= and secret=, and that it has no other client");
}

void Relay::end(Session& session, const Suspend& suspend) {
  if (session.port != nullptr) {
    suspend(*session.port);
    log(Severity::debug, session.port->name() + " is disconnected");
  }
  // The driver closes its end once it has let go of the rings.
  stop_sending(session.driver);
  while (wait_readable(session.driver, kDriverPatience) && receive(session.driver)) {
  }
  session = {};
}

}  // namespace pollux::pmd::memif
