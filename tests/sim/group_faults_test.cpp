#include "tests/sim/group_story.hpp"

namespace pollux::sim {
namespace {

TEST_CASE("an owner that stood still learns that its members gave it up", "[groups]") {
  Circle net{3};
  GroupActor& owner = net.members[0];
  owner.host.pause();
  // Long enough for their farewells to be given up too.
  net.run_for(3 * kPeerTimeout);
  owner.host.nic().reset();
  owner.host.resume();

  CHECK(owner.await_event(Event::Kind::left, 2).cause == Cause::cut_off);
  CHECK(owner.group.members().size() == 1);
}

TEST_CASE("a group's name is free once its creator has left, however hastily", "[groups]") {
  Circle net{2};
  GroupActor& creator = net.members[0];
  require_ok(creator.group.leave({}));

  const Group again = creator.host.node().create_group("circle");
  CHECK(again.members().size() == 1);
  CHECK(net.members[1].await_event(Event::Kind::ended).cause == Cause::owner_left);
}

TEST_CASE("a member that keeps emptying its queue is not evicted", "[groups]") {
  Circle net{1, {.slow = Slow::evict, .slow_after = 20ms}};
  GroupActor& reader = net.join(net.add_host(), {.receive_budget = 16 << 10});
  reader.reading = false;
  net.members[0].post(10'000, 1000);

  // Its engine fills the queue again at once, so it is nearly always full.
  for (int round = 0; round < 50; ++round) {
    net.run_for(1100us);
    while (reader.group.poll([](const GroupMessage& /*message*/) {}) != 0) {
    }
  }
  CHECK(net.members[0].events_of(Event::Kind::left).empty());
  CHECK(net.members[0].events_of(Event::Kind::completed).size() < 10'000);
  reader.reading = true;
}

}  // namespace
}  // namespace pollux::sim
