#include <algorithm>

#include "tests/sim/group_story.hpp"

namespace pollux::sim {
namespace {

using Kind = Event::Kind;

constexpr MemberOptions kSmallQueue{.receive_budget = kSmallestLimit};

Order either_order() { return GENERATE(Order::sender, Order::total); }

TEST_CASE("every member gets every member's messages once and in order", "[groups]") {
  const Order order = either_order();
  Circle net{5,
             {.fanout = GENERATE(1U, 2U, 4U), .order = order},
             {},
             {.progress = GENERATE(Progress::dedicated, Progress::inlined)}};
  net.join(net.members[2].host);
  net.faults().set_rates(kFaultMix);
  for (GroupActor& member : net.members) {
    member.post(50);
    for (const std::size_t size : {1399U, 1400U, 1401U, 1402U, 1403U, 2804U, 100'000U})
      member.post(1, size);
  }

  for (GroupActor& member : net.members) member.await_event(Kind::completed, 57);
  net.run_for(1ms);

  for (GroupActor& member : net.members) {
    for (const GroupActor& sender : net.members)
      CHECK(member.from[sender.group.self()] == one_to(57));
    if (order == Order::total) CHECK(member.sequence == net.members[0].sequence);
  }
}

TEST_CASE("members hear who joins and leaves, and the owner's leaving ends the group", "[groups]") {
  Circle net{3};
  GroupActor& owner = net.members[0];
  const std::vector<Peer> all{owner.group.self(), net.members[1].group.self(),
                              net.members[2].group.self()};
  for (const GroupActor& member : net.members) {
    CHECK(member.group.members() == all);
    CHECK(member.events_of(Kind::joined).size() == 3);
  }

  CHECK(net.members[1].group.leave() == Status::ok);
  const Event left = net.members[2].await_event(Kind::left);
  CHECK((left.peer == all[1] && left.cause == Cause::left));

  const Instant start = net.now();
  CHECK(owner.group.leave() == Status::ok);
  CHECK(net.members[2].await_event(Kind::ended).cause == Cause::owner_left);
  CHECK(net.members[2].group.try_send(as_bytes("late")) == Status::closed);
  CHECK(net.now() - start < 1ms);
}

TEST_CASE("a relay forwards without its application, and copies nothing", "[groups]") {
  Circle net{3, {.fanout = 1}, {.own_messages = false}};
  GroupActor& relay = net.members[1];
  relay.reading = false;
  const Counters before = relay.host.counters();

  net.members[0].post(100, 1000);
  net.members[2].await_messages(net.members[0], 100);

  CHECK(relay.host.counters()[Counter::frames_forwarded] == 100);
  CHECK(relay.host.counters()[Counter::bytes_copied] == before[Counter::bytes_copied]);
  CHECK(net.members[0].sequence.empty());
}

TEST_CASE("a buffer is sent to a group without a copy", "[groups]") {
  Circle net{3, {}, {.own_messages = false}};
  Group& group = net.members[0].group;
  Buffer buffer = group.allocate(1 << 20);
  std::ranges::copy(as_bytes(numbered(1, buffer.size())), buffer.data());

  require_ok(group.send(std::move(buffer), kFirst));
  net.members[0].await_event(Kind::completed);

  CHECK(net.members[2].from[group.self()] == Numbers{1});
  CHECK(net.members[0].host.counters()[Counter::bytes_copied] == 0);
}

TEST_CASE("a joiner misses nothing that is sent once its join is announced", "[groups]") {
  Circle net{3, {.order = either_order()}};
  GroupActor& sender = net.members[1];
  sender.post(20, 200'000);
  net.run_for(50us);

  Host& host = net.add_host();
  GroupActor& joiner =
      net.members.emplace_back(host, host.node().start_join("circle", "192.0.2.1"));
  sender.await_event(Kind::joined, 4);
  sender.post(10);
  sender.await_event(Kind::completed, 30);
  net.run_for(1ms);

  const Numbers& got = joiner.from[sender.group.self()];
  REQUIRE(got.size() >= 10);
  CHECK(std::ranges::equal(got, std::span<const Number>{one_to(30)}.last(got.size())));
  CHECK(net.members[2].from[sender.group.self()] == one_to(30));
}

TEST_CASE("a relay's death costs nobody a message, and a sender's leaves no part of one",
          "[groups]") {
  Circle net{5, {.fanout = 1, .order = either_order()}};
  GroupActor& sender = net.members[1];
  sender.post(10, 500'000);
  net.run_for(100us);

  net.members[2].host.kill();
  const Instant killed = net.now();
  net.members[4].await_messages(sender, 10);
  CHECK(net.now() - killed < kPeerTimeout + 50ms);
  CHECK(net.members[4].from[sender.group.self()] == one_to(10));
  CHECK(net.members[3].await_event(Kind::left).cause == Cause::cut_off);

  sender.post(10, 500'000);
  net.run_for(150us);
  sender.host.kill();
  for (GroupActor* const survivor : {&net.members[0], &net.members[3], &net.members[4]}) {
    survivor->await_event(Kind::left, 2);
    const Numbers& got = survivor->from[sender.group.self()];
    CHECK((got.size() < 20 && got == one_to(got.size())));
  }
}

TEST_CASE("the owner's death ends the group, and members join again when it is back", "[groups]") {
  Circle net{3};
  Host& owner = net.members[0].host;
  owner.kill();
  net.members[1].post(1);
  CHECK(net.members[1].await_event(Kind::ended).cause == Cause::owner_lost);
  CHECK(net.members[1].await_event(Kind::failed).status == Status::outcome_unknown);
  CHECK(net.members[2].await_event(Kind::ended).cause == Cause::owner_lost);

  Host& host = net.members[1].host;
  GroupActor& again = net.members.emplace_back(host, host.node().start_join("circle", "192.0.2.1"));
  again.post(3);
  net.run_for(500ms);
  owner.restart();
  net.members.emplace_back(owner, owner.node().create_group("circle")).await_messages(again, 3);
}

TEST_CASE("a member that stood still learns that it was removed", "[groups]") {
  Circle net{3};
  net.members[2].host.pause();
  net.members[1].await_event(Kind::left);
  net.run_for(5s);
  net.members[2].host.resume();
  CHECK(net.members[2].await_event(Kind::ended).cause == Cause::cut_off);
}

TEST_CASE("one of four members stalls: the policy holds, and only it is named", "[groups]") {
  const Slow policy = GENERATE(Slow::wait, Slow::evict, Slow::skip);
  Circle net{1, {.fanout = 1, .order = either_order(), .slow = policy, .window = 16}};
  GroupActor& stalled = net.join(net.add_host(), kSmallQueue);
  net.join(net.add_host());
  GroupActor& last = net.join(net.add_host());
  GroupActor& sender = net.members[0];
  const Numbers& got = last.from[sender.group.self()];
  stalled.reading = false;

  sender.post(500, 1000);
  net.run_for(900ms);
  CHECK((got.size() == 500) == (policy == Slow::skip));
  net.run_for(5s);
  CHECK((got.size() == 500) == (policy != Slow::wait));
  const std::vector<Event> named = last.events_of(policy == Slow::evict ? Kind::left : Kind::slow);
  REQUIRE(named.size() == 1);
  CHECK(named[0].peer == stalled.group.self());

  stalled.reading = true;
  stalled.host.wake();
  net.run_for(100ms);
  sender.post(1);
  last.await_messages(sender, 501);
  CHECK(got == one_to(501));
  const Numbers& kept = stalled.from[sender.group.self()];
  if (policy == Slow::wait) CHECK(kept == one_to(501));
  if (policy == Slow::evict) CHECK(stalled.await_event(Kind::ended).cause == Cause::too_slow);
  if (policy == Slow::skip) {
    CHECK(stalled.await_event(Kind::gap).value == kept.size() - 1);
    CHECK(kept.back() == 501);
  }
}

TEST_CASE("a stalled group holds up neither another on the same nodes nor unicast", "[groups]") {
  Circle net{2, {}, kSmallQueue};
  Host& one = net.members[0].host;
  Host& two = net.members[1].host;
  GroupActor& other = net.members.emplace_back(one, one.node().create_group("other"));
  GroupActor& listener = net.members.emplace_back(two, two.node().join("other", "192.0.2.1"));
  Actor alice{one};
  const Actor bob{two};
  net.members[1].reading = false;
  net.members[0].post(2000, 1000);
  net.run_for(10ms);

  other.post(2000, 1000);
  alice.post_batch(bob.peer(), {.count = 100});
  listener.await_messages(other, 2000);
  bob.await_messages(100);

  CHECK(listener.from.size() == 1);
  CHECK(net.members[0].events_of(Kind::completed).size() < 2000);
  net.members[1].reading = true;
}

TEST_CASE("a barrier waits for every member, and for what each has sent", "[groups]") {
  Circle net{4, {.order = either_order()}};
  net.join(net.members[3].host);
  GroupActor& late = net.members[4];
  for (Number round = 1; round <= 3; ++round) {
    for (std::size_t i = 0; i < 4; ++i)
      CHECK(net.members[i].group.barrier(1ms) == Status::timed_out);
    require_ok(late.group.try_send(as_bytes(numbered(round, 1 << 20))));
    CHECK(late.group.barrier() == Status::ok);
    for (std::size_t i = 0; i < 4; ++i) {
      CHECK(net.members[i].group.barrier(1ms) == Status::ok);
      net.run_for(1us);
      CHECK(net.members[i].from[late.group.self()] == one_to(round));
    }
  }

  for (std::size_t i = 0; i < 5; ++i) {
    if (i != 1) CHECK(net.members[i].group.barrier(0s) == Status::timed_out);
  }
  net.members[1].host.kill();
  CHECK(late.group.barrier() == Status::ok);
}

TEST_CASE("nodes with different MTUs share a group", "[groups]") {
  Circle net{2, {.fanout = 1}};
  net.join(net.add_host({.mtu = 576}));
  GroupActor& last = net.join(net.add_host());
  net.members[0].post(20, 1000);
  net.members[0].post(2, 50'000);
  last.await_messages(net.members[0], 22);
  CHECK(last.from[net.members[0].group.self()] == one_to(22));
}

TEST_CASE("what is wrong with a group is named", "[groups]") {
  using Catch::Contains;
  Circle net{2, {.max_members = 2, .max_message = kSmallestLimit}};
  Node node = net.add_host().node();
  const MemberOptions brief{.timeout = 300ms};

  CHECK_THROWS_WITH(node.join("circle", "192.0.2.1"), Contains("max_members"));
  CHECK_THROWS_WITH(node.join("circel", "192.0.2.1", brief),
                    Contains("'circel'") && Contains("no group of that name"));
  CHECK_THROWS_WITH(node.join("circle", "192.0.2.99", brief), Contains("start the owner"));
  CHECK_THROWS_WITH(node.join("circle", "198.51.100.1"), Contains("outside this node's network"));
  CHECK_THROWS_WITH(node.join("circle", "192.0.2.1:5"), Contains("not a port"));
  CHECK_THROWS_WITH(node.create_group(""), Contains("name"));
  CHECK_THROWS_WITH(node.create_group("a\nb"), Contains("control character"));
  CHECK_THROWS_WITH(node.create_group("wide", {.fanout = 0}), Contains("fanout is 0"));
  CHECK_THROWS_WITH(net.members[0].host.node().create_group("circle"), Contains("already"));
  CHECK(net.members[1].group.try_send(as_bytes(numbered(1, kSmallestLimit + 1))) ==
        Status::too_large);
}

}  // namespace
}  // namespace pollux::sim
