#pragma once

#include <algorithm>
#include <deque>
#include <iterator>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/sim/story.hpp"

namespace pollux::sim {

/// A member and a well-behaved application, as `Actor` is for an endpoint.
class GroupActor : Pinned {
 public:
  GroupActor(Host& home, Group joined)
      : host{home}, group{std::move(joined)}, application_{home, [this] { step(); }} {}

  /// Messages numbered on from the last batch, each reported when it ends.
  void post(Number count, std::size_t size = 32) {
    for (; count != 0; --count) backlog_.emplace_back(++last_number_, size);
    host.wake();
  }

  [[nodiscard]] std::vector<Event> events_of(Event::Kind kind) const {
    std::vector<Event> found;
    std::ranges::copy_if(events, std::back_inserter(found),
                         [&](const Event& event) { return event.kind == kind; });
    return found;
  }

  Event await_event(Event::Kind kind, std::size_t count = 1) {
    REQUIRE(host.world().run_until([&] { return events_of(kind).size() >= count; }));
    return events_of(kind).back();
  }

  void await_messages(const GroupActor& sender, std::size_t count) {
    REQUIRE(host.world().run_until([&] { return from[sender.group.self()].size() >= count; }));
  }

  Host& host;
  Group group;
  bool reading = true;
  std::map<Peer, Numbers> from;
  std::vector<std::pair<Peer, Number>> sequence;
  std::vector<Event> events;

 private:
  void step() {
    const auto take = [&](const GroupMessage& message) {
      const Number number = number_of(as_text(message.bytes()));
      if (number != message.number() + 1)
        FAIL("message " << number << " is numbered " << message.number());
      from[message.peer()].push_back(number);
      sequence.emplace_back(message.peer(), number);
    };
    while (reading && group.poll(take, [&](const Event& event) { events.push_back(event); }) != 0) {
    }
    for (; !backlog_.empty(); backlog_.pop_front()) {
      const auto [number, size] = backlog_.front();
      if (group.try_send(as_bytes(numbered(number, size)), {.tag = number, .notify = true}) !=
          Status::ok)
        break;
    }
    group.flush();
  }

  std::deque<std::pair<Number, std::size_t>> backlog_;
  Number last_number_ = 0;
  Application application_;
};

/// A group with one member on each of several hosts. The first is its owner.
struct Circle : Story {
  explicit Circle(std::size_t size, const GroupSettings& settings = {},
                  const MemberOptions& options = {}, const HostOptions& host = {}) {
    Host& owner = add_host(host);
    members.emplace_back(owner, owner.node().create_group("circle", settings, options));
    while (members.size() < size) join(add_host(host), options);
    run_for(1ms);
  }
  Circle(const Circle&) = delete;
  Circle& operator=(const Circle&) = delete;
  Circle(Circle&&) = delete;
  Circle& operator=(Circle&&) = delete;
  ~Circle() {
    while (!members.empty()) members.pop_back();
  }

  GroupActor& join(Host& host, const MemberOptions& options = {}) {
    return members.emplace_back(host, host.node().join("circle", "192.0.2.1", options));
  }

  std::deque<GroupActor> members;
};

}  // namespace pollux::sim
