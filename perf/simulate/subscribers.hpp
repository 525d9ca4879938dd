#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>

#include "perf/simulate/testbed.hpp"

namespace pollux::simulate {

/// One membership, and its application. It checks that what it receives is numbered 0, 1, 2 ...
class Member : Pinned {
 public:
  Member(sim::Host& host, Group group);
  /// Does not wait for what is still on its way.
  ~Member();

  /// Sends this many more messages, of 8 bytes or more, as fast as the group takes them.
  void publish(std::uint64_t messages, std::size_t size);

  [[nodiscard]] sim::Host& host() const noexcept { return host_; }
  [[nodiscard]] const Group& group() const noexcept { return group_; }
  /// How many members it has heard of, with itself.
  [[nodiscard]] std::size_t joins() const noexcept { return joins_; }
  /// How many it has been asked to send.
  [[nodiscard]] std::uint64_t published() const noexcept { return published_; }
  [[nodiscard]] std::uint64_t messages() const noexcept { return messages_; }
  /// Messages that were not the next, and sends that failed.
  [[nodiscard]] std::uint64_t faults() const noexcept { return faults_; }

 private:
  void step();
  Status send_next();

  sim::Host& host_;
  Group group_;
  std::optional<sim::Application> application_;
  std::size_t joins_ = 0;
  std::size_t size_ = 0;
  std::uint64_t published_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t messages_ = 0;
  std::uint64_t faults_ = 0;
};

/// A group of one publisher and `setup.receivers` others, each on a host of its own. All have
/// joined and have had one small message, so the tree's flows are open. Its calls throw `Error` if
/// the group does not get on.
class Audience : Pinned {
 public:
  Audience(const Setup& setup, std::size_t fanout);

  /// The time from the send of one message until the last receiver's application has it.
  Duration deliver(std::size_t size);
  /// Runs until every live receiver has all that was published. Calls `after_event` as it goes.
  void catch_up(const std::function<void()>& after_event = [] {});

  [[nodiscard]] sim::World& world() noexcept { return world_; }
  [[nodiscard]] Member& publisher() noexcept { return members_.front(); }
  /// By its place in the publisher's tree, where 1 is the first child.
  [[nodiscard]] Member& at(std::size_t place);
  /// Of the live members: faults, and messages missing or in excess.
  [[nodiscard]] std::uint64_t faults() const noexcept;

 private:
  sim::World world_;
  std::deque<Member> members_;
};

/// The same time without a group: one endpoint sends a copy to each receiver, over open flows.
[[nodiscard]] Duration deliver_in_turn(const Setup& setup, std::size_t size);

}  // namespace pollux::simulate
