#include <array>
#include <cstdlib>
#include <new>

#include "tests/sim/story.hpp"
#include "tests/support/allocations.hpp"

namespace pollux::sim {
namespace {

constexpr Number kExchanges = 3000;
constexpr Number kWindow = 100;

struct Outcome {
  Number answers = 0;
  Number failures = 0;
  std::uint64_t allocations = 0;
};

/// Has two new hosts meet, exchange messages of many sizes, lose a peer and fall idle. The
/// applications themselves allocate nothing.
Outcome converse(World& world, Mode mode, Progress progress) {
  Host& client_host = world.add_host({.progress = progress});
  Host& server_host = world.add_host({.progress = progress});
  Endpoint client = client_host.open({.mode = mode});
  Endpoint server = server_host.open();
  const Peer nobody = client.peer("192.0.2.99:7000");
  const std::string text = numbered(1, mode == Mode::unreliable ? 1400 : 20'000);
  Outcome outcome;
  Number sent = 0;

  const Application serve{
      server_host, [&] {
        const auto answer = [&](const Message& message) {
          const Buffer kept = message.keep();
          static_cast<void>(server.try_send(message.peer(), kept.bytes().first(1)));
        };
        while (server.poll(answer) > 0) {
        }
      }};
  const Application ask{
      client_host, [&] {
        const auto count_answer = [&](const Message& /*answer*/) { ++outcome.answers; };
        const auto count_failure = [&](const Event& event) {
          if (event.kind == Event::Kind::failed) ++outcome.failures;
        };
        while (client.poll(count_answer, count_failure) > 0) {
        }
        for (; sent < kExchanges && sent < outcome.answers + kWindow; ++sent) {
          const Bytes request =
              as_bytes(text).first(sent % 10 == 0 ? text.size() : 1 + sent % 1400);
          const SendOptions options{.tag = sent, .notify = sent % 2 == 0};
          if (client.try_send(Peer{server.address()}, request, options) != Status::ok) break;
        }
      }};

  const auto allocations = [&] {
    return test::heap_allocations() - world.scheduler().heap_allocations();
  };
  const std::uint64_t before = allocations();
  static_cast<void>(client.try_send(nobody, Bytes{}));
  world.run_for(2min);
  outcome.allocations = allocations() - before;
  return outcome;
}

TEST_CASE("the count of heap allocations sees new and malloc", "[allocation]") {
  const std::uint64_t before = test::heap_allocations();
  const std::string text = numbered(1, 1000);
  void* volatile memory = std::malloc(1);
  void* volatile aligned = operator new(1, std::align_val_t{256});
  const std::uint64_t after = test::heap_allocations();
  operator delete(aligned, std::align_val_t{256});
  std::free(memory);

  CHECK(after - before == 3);
  CHECK(text.size() == 1000);
}

TEST_CASE("after start-up, nothing on the data path allocates from the heap", "[allocation]") {
  const Mode mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once, Mode::unreliable);
  const Progress progress = GENERATE(Progress::dedicated, Progress::inlined);
  CAPTURE(mode);
  Story net;
  net.faults().set_rates(kFaultMix);

  const Outcome outcome = converse(net, mode, progress);

  CHECK(outcome.allocations == 0);
  CHECK(outcome.answers >= (mode == Mode::unreliable ? kWindow : kExchanges));
  CHECK(outcome.failures == 1);
}

TEST_CASE("nor do groups, through sends, a death and its repair", "[allocation]") {
  Story net;
  net.faults().set_rates(kFaultMix);
  std::vector<Group> members;
  members.push_back(net.add_host().node().create_group(
      "g", {.fanout = 1, .order = GENERATE(Order::sender, Order::total)}));
  while (members.size() < 4) members.push_back(net.add_host().node().join("g", "192.0.2.1"));
  const std::string text = numbered(1, 20'000);
  const auto allocations = [&] {
    return test::heap_allocations() - net.scheduler().heap_allocations();
  };
  net.hosts()[1].kill();
  std::size_t taken = 0;
  std::size_t received = 0;

  const std::uint64_t before = allocations();
  for (std::size_t size = 4; size < text.size(); size *= 2) {
    if (members[0].try_send(as_bytes(text).first(size)) == Status::ok) ++taken;
  }
  net.run_for(5s);
  members[3].poll([&](const GroupMessage& /*message*/) { ++received; });
  const std::uint64_t after = allocations();

  CHECK(after == before);
  CHECK((taken == 13 && received == taken));
}

}  // namespace
}  // namespace pollux::sim
