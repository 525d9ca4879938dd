#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include <pollux/pollux.hpp>

#include "process.hpp"
#include "tests/support/scratch.hpp"

namespace pollux::test {

inline constexpr auto kDaemonReady = "ready at";
/// Long enough for a sanitizer's build on a busy machine.
inline constexpr std::chrono::seconds kEventually{60};

/// polluxd without a port, up to its options. Nobody is taken for dead by chance.
[[nodiscard]] Command portless_daemon();

/// What a daemon holds, as the kernel and its own survey tell.
struct Holdings {
  bool operator==(const Holdings&) const = default;

  std::size_t descriptors = 0;
  std::size_t shared_mappings = 0;
  std::size_t endpoints = 0;
  std::size_t mbufs = 0;
};
std::ostream& operator<<(std::ostream& out, const Holdings& holdings);

/// A polluxd that is ready, with its socket in a folder of its own that any user may enter.
class Daemon {
 public:
  explicit Daemon(const Command& command = portless_daemon());

  [[nodiscard]] const std::string& socket() const noexcept { return socket_; }
  [[nodiscard]] Process& process() { return process_.value(); }
  /// Runs `program` attached, with the options that come next.
  [[nodiscard]] Command command(const std::string& program) const {
    return {program, "--socket", socket_};
  }
  [[nodiscard]] Node attach() const { return Node::attach(socket_); }

  /// `observer` is attached, and so among what it holds.
  [[nodiscard]] Holdings holdings(const Node& observer);
  [[nodiscard]] std::size_t resident_bytes();

  /// Kills it if it runs, and starts another on the same socket.
  void restart();
  /// Checks that it is still there, and leaves cleanly when asked.
  void stop();

 private:
  [[nodiscard]] fs::path about(const char* what);

  Scratch scratch_;
  std::string socket_;
  Command command_;
  std::optional<Process> process_;
};

/// These poll until it comes, and throw if it does not.
[[nodiscard]] std::string await_text(Endpoint& endpoint);
Event await_event(Endpoint& endpoint, Event::Kind kind);

/// Checks that a message gets from one new endpoint of `node` to another.
void check_serves(Node node);

}  // namespace pollux::test
