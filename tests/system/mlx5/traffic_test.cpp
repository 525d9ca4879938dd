#include <catch2/catch.hpp>

#include <algorithm>
#include <vector>

#include "card.hpp"
#include "tests/system/interfaces/node.hpp"

namespace pollux::test {
namespace {

void check_arrives(Endpoint& receiver, Bytes expected) {
  std::size_t right = 0;
  REQUIRE(receiver.wait(kPatience) == Status::ok);
  receiver.poll([&](const Message& message) {
    right += std::ranges::equal(message.bytes(), expected) ? 1U : 0U;
  });
  CHECK(right == 1);
}

/// Small messages, a buffer and the application's own memory.
void check_traffic(Endpoint& sender, Endpoint& receiver, Frame& large) {
  const Peer peer = sender.peer(to_string(receiver.address()));
  for (const std::size_t size : {1U, 32U, 1400U, 5000U}) {
    REQUIRE(sender.send(peer, pattern(size)) == Status::ok);
    check_arrives(receiver, pattern(size));
  }
  Buffer buffer = sender.allocate(large.size());
  std::ranges::copy(large, buffer.data());
  const Status status = sender.send(peer, std::move(buffer));
  REQUIRE(status == Status::ok);
  check_arrives(receiver, large);

  Region region = sender.region(large);
  const Slice all = region.slice();
  REQUIRE(sender.send(peer, Bytes{}, std::span{&all, 1}) == Status::ok);
  check_arrives(receiver, large);
  // It returns once the card has let go of the last segment.
  region.close();
}

TEST_CASE("engines on two cards find each other and exchange messages", "[traffic]") {
  std::array<Card, 2> cards{{{0, "cx0"}, {1, "cx1"}}};
  const Settings settings =
      Settings::parse(static_cast<int>(node_arguments().size()), node_arguments().data());
  Frame large = pattern(300'000);
  {
    Node node = Node::launch(settings);
    // Neighbouring ports belong to different engines, if there are several.
    Endpoint left = node.open({.port = 7000, .address = node.addresses().front()});
    Endpoint right = node.open({.port = 7001, .address = node.addresses().back()});
    check_traffic(left, right, large);
    check_traffic(right, left, large);
    CHECK(node.counters()[Counter::drop_checksum] == 0);
    // At most ARP, which every engine needs, and none of the hundreds of datagrams.
    CHECK(node.counters()[Counter::frames_handed_over] < 100);
  }

  const bool offloads =
      settings.offload != Offload::off && settings.encapsulation == Encapsulation::udp;
  for (const Card& card : cards) {
    CHECK(card.isolated);
    CAPTURE(card.abuses);
    CHECK(card.abuses.empty());
    CHECK(card.lent_bytes_sent > large.size() * 3 / 2);
    CHECK(card.keys.empty());
    CHECK((card.checksums_added != 0) == offloads);
  }
}

}  // namespace
}  // namespace pollux::test
