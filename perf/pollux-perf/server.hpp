#pragma once

#include <pollux/pollux.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control.hpp"
#include "responder.hpp"
#include "test_endpoint.hpp"

namespace pollux::perf {

/// Serves whatever tests its clients ask for, and outlives them however they end.
class Server {
 public:
  /// Listens at `kDefaultPort`. Throws `Error`.
  Server(Node& node, Ipv4 address);

  [[nodiscard]] Address address() const noexcept { return control_.address(); }
  [[nodiscard]] bool busy() const noexcept { return !sessions_.empty(); }
  [[nodiscard]] Volume received() const noexcept { return received_; }
  /// Of all the notes that it has sent.
  [[nodiscard]] std::uint64_t control_frames() const noexcept { return control_frames_; }

  /// Serves for about `kControlPeriod`, or with no test open sleeps for a while.
  void advance();

  // For a client on the same thread, which calls all three itself:

  /// Moves the tests' messages, `turns` times.
  void serve(unsigned turns) {
    for (Session& session : sessions_) serve(session, turns);
  }
  /// Notes which tests have moved, and answers each `Count` that it can.
  void review(Clock::time_point now);
  /// Reads the control endpoint.
  void listen();

 private:
  struct Session {
    Peer client;
    Plan plan;
    std::unique_ptr<Responder> responder;
    Meter meter;
    std::uint64_t messages = 0;
    std::uint64_t messages_at_review = 0;
    Clock::time_point last_arrival = Clock::now();
    /// What the client has sent, while it waits to hear what arrived.
    std::optional<control::Count> count;
    Clock::time_point count_arrival;
    /// The client has its result. News of its leaving may then overtake its `Close`.
    bool complete = false;
    /// Why the test is over, once it is.
    std::optional<std::string> ending;
  };

  static void serve(Session& session, unsigned turns) try {
    session.messages += session.responder->serve(turns);
  } catch (const Error& error) {
    session.ending = error.what();
  }

  [[nodiscard]] Meter read_meter() const { return {node_->counters(), control_frames_}; }
  void on_note(const Peer& client, const control::Note& note);
  void on_event(const Event& event);
  void open(const Peer& client, const control::Open& request);
  void answer_count(Session& session, Clock::time_point now);
  void drop_ended();
  void tell(const Peer& client, const control::Note& note);

  Node* node_;
  TestEndpoint control_;
  std::vector<Session> sessions_;
  Volume received_;
  std::uint64_t control_frames_ = 0;
};

}  // namespace pollux::perf
