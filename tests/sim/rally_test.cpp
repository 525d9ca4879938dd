#include "tests/sim/story.hpp"

namespace pollux::sim {
namespace {

/// Runs one engine turn at a time, as a real polling loop does, so that turns may hurry.
Number next_number(Endpoint& endpoint, Peer& from) {
  Number number = 0;
  endpoint.poll([&](const Message& message) {
    number = number_of(as_text(message.bytes()));
    from = message.peer();
  });
  return number;
}

TEST_CASE("a rally of lone messages holds through changes of size and faults", "[messages]") {
  Story net;
  // Its engine then runs only in the application's own calls, for the most part.
  const HostOptions host{.progress = Progress::inlined, .reaction = 300us};
  Endpoint alice = net.add_host(host).open();
  Endpoint bob = net.add_host(host).open();
  if (GENERATE(false, true)) net.faults().set_rates(kFaultMix);
  const auto message = [](Number number) {
    return numbered(number, number % 7 == 0 ? 4 + number : 32);
  };
  Peer to_alice;
  Peer to_bob{bob.address()};
  Numbers pings;
  Numbers pongs;

  require_ok(alice.try_send(to_bob, as_bytes(message(1))));
  for (const Instant end = net.now() + 1s; pongs.size() < 500 && net.now() < end;
       net.run_for(500ns)) {
    if (const Number ping = next_number(bob, to_alice)) {
      pings.push_back(ping);
      require_ok(bob.try_send(to_alice, as_bytes(message(ping))));
    }
    if (const Number pong = next_number(alice, to_bob)) {
      pongs.push_back(pong);
      if (pong < 500) require_ok(alice.try_send(to_bob, as_bytes(message(pong + 1))));
    }
  }

  CHECK(pings == one_to(500));
  CHECK(pongs == one_to(500));
}

}  // namespace
}  // namespace pollux::sim
