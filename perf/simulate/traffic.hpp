#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <pollux/pollux.hpp>

#include "tests/sim/model/world.hpp"

/// The applications that run on simulated hosts.
namespace pollux::simulate {

inline constexpr std::size_t kBulkBytes = std::size_t{64} << 10U;
inline constexpr std::size_t kSmallBytes = 32;

/// An endpoint, and an application that calls `step` whenever its host has run.
class Program : Pinned {
 public:
  Program(sim::Host& host, Mode mode);
  /// Does not wait for what is still on its way.
  virtual ~Program();

  [[nodiscard]] Peer peer() const noexcept { return Peer{endpoint_.address()}; }
  [[nodiscard]] sim::Host& host() const noexcept { return host_; }

 protected:
  virtual void step() = 0;

  sim::Host& host_;
  Endpoint endpoint_;
  std::optional<sim::Application> application_;
};

/// Counts what it receives.
class Sink final : public Program {
 public:
  explicit Sink(sim::Host& host) : Program{host, Mode::ordered} {}

  [[nodiscard]] std::uint64_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::uint64_t messages() const noexcept { return messages_; }

 private:
  void step() override;

  std::uint64_t bytes_ = 0;
  std::uint64_t messages_ = 0;
};

/// Sends messages as fast as its endpoint takes them.
class Source final : public Program {
 public:
  /// With `Mode::at_least_once` each message fills one frame, which keeps it out of a flow.
  Source(sim::Host& host, Mode mode, const Peer& to);

  /// Sends one empty message, so that the peer's address is known and the flow is open.
  void greet();
  /// Replaces the number of messages that it has yet to send.
  void send(std::uint64_t messages);
  /// When the peer was first reported dead.
  [[nodiscard]] std::optional<Instant> bereaved_at() const noexcept { return bereaved_at_; }

 private:
  void step() override;

  Peer to_;
  Bytes message_;
  std::uint64_t left_ = 0;
  std::optional<Instant> bereaved_at_;
};

/// Sends each message back.
class Echo final : public Program {
 public:
  using Program::Program;

 private:
  void step() override;
};

/// Times small messages to an `Echo`, one at a time.
class Pinger final : public Program {
 public:
  Pinger(sim::Host& host, Mode mode, const Peer& to) : Program{host, mode}, to_{to} {}

  /// The round trips since the last call. A ping that is never answered counts as `kForever`.
  [[nodiscard]] std::vector<Duration> take_round_trips() { return std::exchange(round_trips_, {}); }

 private:
  void step() override;

  Peer to_;
  std::optional<Instant> sent_at_;
  std::vector<Duration> round_trips_;
};

/// The value that this `share` of `values` do not exceed, or `kForever` if there are none.
[[nodiscard]] Duration percentile(std::vector<Duration> values, double share);

}  // namespace pollux::simulate
