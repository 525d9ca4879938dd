#include <deque>

#include "tests/sim/story.hpp"

namespace pollux::sim {
namespace {

/// A switch with nothing on it but two ports that note when frames arrive.
struct Bench {
  explicit Bench(const SwitchOptions& options = {}) : network{scheduler, options, Seed{1}} {}

  SwitchPort& connect(std::uint8_t number) {
    return network.connect({2, 0, 0, 0, 0, number}, {}, [this](const Frame& frame) {
      arrivals.push_back(scheduler.now() - start);
      frames.push_back(frame);
    });
  }

  /// A full-sized UDP frame that can take an ECN mark.
  void send(std::uint8_t to, int count) {
    Frame frame{std::pmr::vector<std::byte>(1514)};
    for (const auto& [offset, value] :
         {std::pair{0U, 2}, {5U, int{to}}, {12U, 8}, {14U, 0x45}, {15U, 2}, {23U, 17}}) {
      frame.bytes[offset] = static_cast<std::byte>(value);
    }
    frame.resize_payload(1472);
    for (int sent = 0; sent < count; ++sent) network.receive(frame);
  }

  void run() {
    while (scheduler.step(start + 1s)) {
    }
  }

  Scheduler scheduler;
  Instant start = scheduler.now();
  Network network;
  SwitchPort& first = connect(1);
  SwitchPort& second = connect(2);
  std::vector<Duration> arrivals;
  std::vector<Frame> frames;
};

TEST_CASE("a line takes 123.04 ns for a full frame at 100 Gb/s, and then its delay", "[model]") {
  Bench bench;
  bench.send(1, 1000);
  bench.run();

  REQUIRE(bench.arrivals.size() == 1000);
  CHECK(bench.arrivals.front() == 124ns + 2500ns);
  CHECK(bench.arrivals.back() == 123'040ns + 2500ns);
  CHECK(bench.first.output.statistics().bytes == 1'538'000);
}

TEST_CASE("a switch drops what its queues and its shared buffer cannot hold", "[model]") {
  Bench bench{{.queue_frames = 128, .shared_frames = 200}};
  bench.send(1, 150);
  bench.send(2, 150);
  bench.run();
  bench.send(2, 100);

  CHECK(bench.first.drops == 150 - 128);
  CHECK(bench.first.output.statistics().max_depth == 128);
  CHECK(bench.second.drops == 150 - 72);
}

TEST_CASE("a switch marks the frames that find a queue, and mends their checksum", "[model]") {
  Bench bench{{.mark_frames = 10}};
  bench.send(1, 15);
  bench.run();

  CHECK(bench.first.marks == 5);
  CHECK(bench.frames.at(9).bytes[15] == std::byte{2});
  CHECK(bench.frames.at(10).bytes[15] == std::byte{3});
  CHECK(pmd::ones_complement_sum(std::span{bench.frames.at(10).bytes}.subspan(14, 20)) == 0xffff);
}

TEST_CASE("faults come at their rates", "[model]") {
  Bench bench{{.queue_frames = kUnlimited}};
  bench.network.faults().set_rates({.drop = 0.1, .duplicate = 0.2, .reorder = 0.3, .corrupt = 0.4});
  bench.send(1, 5000);
  bench.run();

  const FaultStatistics& faults = bench.network.faults().statistics();
  CHECK(faults.dropped == Approx(500).epsilon(0.15));
  CHECK(faults.duplicated == Approx(900).epsilon(0.15));
  CHECK(faults.reordered == Approx(1620).epsilon(0.15));
  CHECK(faults.corrupted == Approx(1800).epsilon(0.15));
  CHECK(bench.frames.size() == 5000 - faults.dropped + faults.duplicated);
}

TEST_CASE("a seed fixes every frame of a run", "[model]") {
  const auto trace = [](Seed seed) {
    std::vector<std::pair<Instant, std::pmr::vector<std::byte>>> frames;
    Pair net{{.world = {.seed = seed}}};
    const Filter record{net.faults(), [&](const Frame& frame) {
                          frames.emplace_back(net.now(), frame.bytes);
                          return Verdict::pass;
                        }};
    net.faults().set_rates(kFaultMix);
    net.alice.post_batch(net.bob.peer(), {.count = 300, .size = 2000});
    net.bob.await_messages(300);
    return frames;
  };

  CHECK((trace(Seed{1}) == trace(Seed{1})));
  CHECK((trace(Seed{1}) != trace(Seed{2})));
}

TEST_CASE("a killed host's endpoints close without a frame and without the world's time",
          "[model]") {
  Pair net;
  net.introduce();
  net.alice.post_batch(net.bob.peer(), {.count = 3, .size = kLarge});
  const Instant death = net.now();
  const std::uint64_t frames = net.alice.host.nic().output().statistics().frames;

  net.alice.host.kill();
  CHECK(net.alice.endpoint.close(GENERATE(kCloseTimeout, kForever)) != Status::ok);

  CHECK((net.now() == death));
  CHECK(net.alice.host.nic().output().statistics().frames == frames);
}

TEST_CASE("an application may block in its step, and ask for a later one", "[model]") {
  Story net;
  Actor bob{net.add_host()};
  Host& host = net.add_host();
  Endpoint alice = host.open();
  const Instant due = net.now() + 1min;
  Number sent = 0;
  Application application{host, [&] {
                            while (net.now() >= due && sent < 100) {
                              const std::string text = numbered(++sent, kLarge);
                              CHECK(alice.send(bob.peer(), as_bytes(text)) == Status::ok);
                            }
                          }};
  application.wake_at(due);

  bob.await_messages(100, 1min + 10ms);

  CHECK(bob.numbers() == one_to(100));
  CHECK((net.now() > due));
}

TEST_CASE("a world holds a thousand hosts", "[model]") {
  Story net{{.subnet = kLargeSubnet}};
  Actor server{net.add_host()};
  std::deque<Actor> clients;
  for (const Number number : one_to(1000)) {
    clients.emplace_back(net.add_host()).post(server.peer(), numbered(number));
  }

  server.await_messages(1000);

  CHECK(sorted(server.numbers()) == one_to(1000));
}

}  // namespace
}  // namespace pollux::sim
