#include "server.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>

#include "report.hpp"

namespace pollux::perf {
namespace {

/// How soon a sleeping server sees a signal, or that live rates are due.
constexpr std::chrono::milliseconds kLongestSleep{50};
constexpr std::size_t kMaxSessions = 64;

}  // namespace

Server::Server(Node& node, Ipv4 address)
    : node_{&node}, control_{node.open(control::options_at(address, kDefaultPort))} {}

void Server::advance() {
  if (sessions_.empty()) static_cast<void>(control_.wait(kLongestSleep));
  listen();
  const auto end = Clock::now() + kControlPeriod;
  for (auto now = Clock::now(); now < end && !sessions_.empty(); review(now = Clock::now())) {
    for (Session& session : sessions_) serve(session, turns_per_slice(session.plan));
  }
}

void Server::review(Clock::time_point now) {
  for (Session& session : sessions_) {
    if (const std::uint64_t fresh = session.messages - session.messages_at_review; fresh != 0) {
      received_.messages += fresh;
      received_.bytes += fresh * session.plan.size;
      session.messages_at_review = session.messages;
      session.last_arrival = now;
    }
    if (session.count) [[unlikely]]
      answer_count(session, now);
  }
}

void Server::listen() {
  control_.poll(
      [this](const Message& message) {
        if (const auto note = control::decode(message)) on_note(message.peer(), *note);
      },
      [this](const Event& event) { on_event(event); });
  drop_ended();
}

void Server::on_note(const Peer& client, const control::Note& note) {
  const auto session = std::ranges::find(sessions_, client, &Session::client);
  if (session == sessions_.end()) {
    if (const auto* request = std::get_if<control::Open>(&note)) open(client, *request);
  } else if (const auto* count = std::get_if<control::Count>(&note);
             count != nullptr && count->sent.size() == session->plan.endpoints) {
    session->count = *count;
    session->count_arrival = Clock::now();
  } else {
    session->ending = "";
  }
}

void Server::on_event(const Event& event) {
  if (event.kind == Event::Kind::completed || event.kind == Event::Kind::writable) return;
  for (Session& session : sessions_) {
    if (session.ending || session.client.address() != event.peer.address()) continue;
    // A reset names the newcomer; the other events name the client that they end, or any.
    const bool same = event.peer == session.client;
    const bool ends = event.kind == Event::Kind::peer_reset
                          ? !same
                          : same || event.peer.incarnation() == Incarnation::any;
    if (ends) session.ending = to_string(event);
  }
}

void Server::open(const Peer& client, const control::Open& request) try {
  const Plan& plan = request.plan;
  if (sessions_.size() == kMaxSessions) throw Error{"the server is full: wait for a test to end"};
  auto responder = Responder::open({node_, address().host, client.address().host, request});
  if (control_.watch(client) != Status::ok) throw Error{"the server is busy: try again"};
  const Meter meter = read_meter();
  tell(client, control::Opened{responder->doors()});
  sessions_.push_back({client, plan, std::move(responder), meter});
  spdlog::info("{} starts {}, {} B", to_string(client.address()), describe(plan), plan.size);
} catch (const Error& error) {
  spdlog::warn("{} is refused: {}", to_string(client.address()), error.what());
  tell(client, control::Close{error.what()});
}

void Server::answer_count(Session& session, Clock::time_point now) {
  if (!session.count) return;
  const std::vector<std::uint64_t>& sent = session.count->sent;
  const Seconds silence = now - session.last_arrival;
  // A client that was kept from running may send its last messages together with the count.
  const Seconds waited = now - std::max(session.last_arrival, session.count_arrival);
  if (waited < patience(session.plan) && session.responder->awaits(sent)) return;

  const Meter meter = read_meter();
  tell(session.client, control::Counted{session.responder->settle(sent), meter.since(session.meter),
                                        silence.count(), peak_memory()});
  session.meter = meter;
  session.last_arrival = now;
  session.complete = session.count->last;
  session.count.reset();
}

void Server::drop_ended() {
  std::erase_if(sessions_, [this](const Session& session) {
    if (!session.ending) return false;
    if (!session.complete && !session.ending->empty()) {
      spdlog::warn("the test of {} ends early: {}", to_string(session.client.address()),
                   *session.ending);
      tell(session.client, control::Close{*session.ending});
    }
    static_cast<void>(control_.unwatch(session.client));
    return true;
  });
}

void Server::tell(const Peer& client, const control::Note& note) {
  // A client that cannot be told is dead, and its watch says so.
  const control::Sent sent = control::send(control_, client, note);
  if (sent.status == Status::ok) control_frames_ += sent.frames;
  control_.flush();
}

}  // namespace pollux::perf
