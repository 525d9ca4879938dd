#include <deque>

#include "tests/sim/story.hpp"

namespace pollux::sim {
namespace {

/// What `mode` promises of messages 1 to `count` on a network that harms frames.
void check_promise(Mode mode, const Numbers& received, Number count) {
  CAPTURE(mode);
  switch (mode) {
    case Mode::ordered: CHECK(received == one_to(count)); break;
    case Mode::unordered: CHECK(sorted(received) == one_to(count)); break;
    case Mode::at_least_once: CHECK(distinct(received) == one_to(count)); break;
    case Mode::unreliable:
      REQUIRE(received.size() > count / 2);
      CHECK(sorted(received).front() >= 1);
      CHECK(sorted(received).back() <= count);
      break;
  }
}

/// 1,020 messages: many to a frame, one to a frame and, where the mode allows, many frames each.
void post_mixture(Actor& from, Mode mode, const Peer& to) {
  for (int round = 0; round < 20; ++round) {
    from.post_batch(to, {.count = 40, .size = 32});
    from.post_batch(to, {.count = 10, .size = 1200});
    from.post_batch(to, {.count = 1, .size = mode == Mode::unreliable ? 1200 : kLarge});
  }
}

TEST_CASE("each mode keeps its promise both ways under every fault at once", "[modes]") {
  const Mode mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once, Mode::unreliable);
  const Progress progress = GENERATE(Progress::dedicated, Progress::inlined);
  Pair net{{.world = {.seed = Seed{GENERATE(1U, 2U, 3U)}},
            .host = {.progress = progress},
            .alice = {.mode = mode},
            .bob = {.mode = mode}}};
  net.introduce();
  net.faults().set_rates(kFaultMix);

  post_mixture(net.alice, mode, net.bob.peer());
  post_mixture(net.bob, mode, net.alice.peer());
  net.run_for(1s);

  check_promise(mode, net.bob.numbers(), 1020);
  check_promise(mode, net.alice.numbers(), 1020);
  CHECK(net.alice.events_of(Event::Kind::failed).empty());
  CHECK(net.bob.events_of(Event::Kind::failed).empty());
  CHECK(net.faults().statistics().dropped > 0);
}

TEST_CASE("all four modes work side by side, from one node to one endpoint", "[modes]") {
  Story net;
  Host& home = net.add_host();
  Actor receiver{net.add_host()};
  net.faults().set_rates(kFaultMix);
  const std::vector modes{Mode::ordered, Mode::unordered, Mode::at_least_once, Mode::unreliable};
  std::deque<Actor> senders;
  for (const Mode mode : modes) {
    post_mixture(senders.emplace_back(home, EndpointOptions{.mode = mode}), mode, receiver.peer());
  }
  net.run_for(1s);

  std::map<Address, Numbers> from;
  for (std::size_t i = 0; i < receiver.received.size(); ++i) {
    from[receiver.senders[i].address()].push_back(number_of(receiver.received[i]));
  }
  for (std::size_t i = 0; i < modes.size(); ++i) {
    check_promise(modes[i], from[senders[i].peer().address()], 1020);
  }
}

TEST_CASE("a lost frame holds up later messages only in mode ordered", "[modes]") {
  const Mode mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once);
  Pair net{{.alice = {.mode = mode}}};
  net.introduce();

  net.faults().drop_next(1);
  net.alice.post_batch(net.bob.peer(), {.count = 3, .size = 1200});
  net.run_for(100ms);

  CHECK(net.bob.numbers() == (mode == Mode::ordered ? Numbers{1, 2, 3} : Numbers{2, 3, 1}));
  CHECK(net.alice.host.counters()[Counter::retransmits] == 1);
}

TEST_CASE("unreliable and at-least-once need no handshake and no state at the receiver",
          "[modes]") {
  Pair net{{.alice = {.mode = GENERATE(Mode::unreliable, Mode::at_least_once)}}};
  const Instant start = net.now();

  net.alice.post_batch(net.bob.peer(), {.count = 1});
  net.bob.await_messages(1);

  // A round trip for ARP, and half of one for the message.
  CHECK(net.now() - start < 16us);
  net.run_for(10ms);
  CHECK(net.bob.host.counters()[Counter::peers_created] == 0);
  CHECK(net.bob.host.counters()[Counter::flows_accepted] == 0);
}

TEST_CASE("unreliable sends one frame at most, once, and keeps nothing", "[modes]") {
  Pair net{{.alice = {.mode = Mode::unreliable}}};
  net.introduce();
  const std::size_t capacity = net.alice.endpoint.frame_capacity();

  CHECK(net.alice.endpoint.try_send(net.bob.peer(), as_bytes(numbered(1, capacity + 1))) ==
        Status::too_large);
  net.faults().drop_next(1);
  net.alice.post_batch(net.bob.peer(), {.count = 2, .size = capacity});
  net.run_for(2 * kPeerTimeout);

  CHECK(net.bob.numbers() == Numbers{2});
  CHECK(net.alice.events.empty());
  CHECK(net.alice.host.counters()[Counter::retransmits] == 0);
  CHECK(net.bob.host.counters()[Counter::acks_sent] == 0);
}

TEST_CASE("at-least-once repeats a message whose acknowledgement was lost", "[modes]") {
  const Mode mode = GENERATE(Mode::at_least_once, Mode::unordered);
  Pair net{{.alice = {.mode = mode}}};
  net.introduce();

  net.alice.post_batch(net.bob.peer(), {.notify = true});
  net.bob.await_messages(1);
  {
    const Filter mute{net.faults(), [&](const Frame& frame) {
                        const bool from_bob = frame.source().host == net.bob.host.address();
                        return from_bob ? Verdict::drop : Verdict::pass;
                      }};
    net.run_for(100ms);
  }
  net.alice.await_endings(1);

  CHECK(net.alice.ended(Status::ok) == Numbers{1});
  CHECK(distinct(net.bob.numbers()) == Numbers{1});
  CHECK((net.bob.received.size() > 1) == (mode == Mode::at_least_once));
}

}  // namespace
}  // namespace pollux::sim
