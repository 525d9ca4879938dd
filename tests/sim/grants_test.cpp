#include <algorithm>
#include <array>
#include <deque>

#include "tests/sim/bulk_story.hpp"

namespace pollux::sim {
namespace {

constexpr HostOptions kFast{.nic = {.trusted = true}};
constexpr HostOptions kSlow{.nic = {.cable = {.bits_per_second = 10'000'000'000}, .trusted = true}};

/// How long the receiver's cable takes to carry this much payload, in full frames.
Duration time_for(std::size_t bytes) {
  return Duration{bytes * 1528 / 1440 * 8 * std::nano::den / Cable{}.bits_per_second};
}

/// Many hosts that send to one. Times are the model's, so they do not depend on the machine.
class Incast : public Story {
 public:
  explicit Incast(std::size_t queue_frames = 1024, Seed seed = Seed{1})
      : Story{{.seed = seed, .network = {.queue_frames = queue_frames}, .mbufs = 16384}} {}

  Actor& add_sender(const HostOptions& options = kFast) {
    return senders_.emplace_back(add_host(options));
  }
  void send(Actor& sender, std::size_t size) {
    REQUIRE(sender.endpoint.try_send(sink(), sender.endpoint.allocate(size)) == Status::ok);
  }
  void await(std::size_t count) {
    REQUIRE(run_until([&] { return sizes.size() >= count; }));
  }
  [[nodiscard]] Peer sink() const { return Peer{sink_.address()}; }
  [[nodiscard]] Duration elapsed() const { return now() - start_; }

  Host& receiver = add_host(kFast);
  /// Of the messages that have arrived, and when each did.
  std::vector<std::size_t> sizes;
  std::vector<Duration> times;

 private:
  void read() {
    while (sink_.poll([this](const Message& message) {
      sizes.push_back(message.size());
      times.push_back(elapsed());
    }) != 0) {
    }
  }

  Instant start_ = now();
  Endpoint sink_ = receiver.open({.receive_budget = 256 * kMiB});
  Application reader_{receiver, [this] { read(); }};
  std::deque<Actor> senders_;
};

TEST_CASE("the shortest transfer goes first, and the link stays full", "[grants]") {
  Incast net;
  for (const std::size_t size : {16U, 8U, 4U, 2U}) net.send(net.add_sender(), size * kMiB);
  net.await(4);

  CHECK(net.sizes == std::vector{2 * kMiB, 4 * kMiB, 8 * kMiB, 16 * kMiB});
  CAPTURE(net.times);
  // With equal shares they would end after 8, 14 and 22 MiB.
  CHECK(net.times[1] < time_for(10 * kMiB));
  CHECK(net.times[2] < time_for(19 * kMiB));
  CHECK(net.times[3] < time_for(33 * kMiB));
}

TEST_CASE("a short transfer overtakes a long one that is under way", "[grants]") {
  Incast net;
  net.send(net.add_sender(), 32 * kMiB);
  await_bytes(net.receiver, 4 * kMiB);
  const Duration start = net.elapsed();
  net.send(net.add_sender(), 8 * kMiB);
  net.await(2);

  CHECK(net.times[0] - start < time_for(12 * kMiB));
  CHECK(net.times[1] < time_for(44 * kMiB));
}

TEST_CASE("a long transfer that is nearly over is not overtaken", "[grants]") {
  Incast net;
  net.send(net.add_sender(), 16 * kMiB);
  await_bytes(net.receiver, 14 * kMiB);
  net.send(net.add_sender(), 8 * kMiB);
  net.await(2);

  CHECK(net.sizes == std::vector{16 * kMiB, 8 * kMiB});
}

TEST_CASE("the oldest transfer moves among any number of shorter ones", "[grants]") {
  Incast net;
  net.send(net.add_sender(), 4 * kMiB);
  await_bytes(net.receiver, kLarge);
  std::array senders{&net.add_sender(), &net.add_sender(), &net.add_sender()};
  while (!std::ranges::contains(net.sizes, 4 * kMiB) && net.elapsed() < time_for(100 * kMiB)) {
    for (Actor* sender : senders) {
      static_cast<void>(sender->endpoint.try_send(net.sink(), sender->endpoint.allocate(kMiB)));
    }
    net.run_for(20us);
  }

  CHECK(std::ranges::count(net.sizes, 4 * kMiB) == 1);
  CHECK(net.sizes.size() > 10);
}

TEST_CASE("the link stays full when the shortest transfer has a slow sender", "[grants]") {
  Incast net;
  net.send(net.add_sender(kSlow), 4 * kMiB);
  for (int count = 0; count < 3; ++count) net.send(net.add_sender(), 16 * kMiB);
  net.await(4);

  CHECK(net.elapsed() < time_for(52 * kMiB) * 10 / 9);
}

TEST_CASE("dead senders do not keep the turn from the living", "[grants]") {
  Incast net;
  std::vector<Host*> doomed;
  for (int count = GENERATE(1, 60); count > 0; --count) {
    Actor& sender = net.add_sender();
    net.send(sender, 2 * kMiB);
    doomed.push_back(&sender.host);
  }
  await_bytes(net.receiver, kMiB);
  for (Host* host : doomed) host->kill();
  net.send(net.add_sender(), 4 * kMiB);
  net.await(1);

  CHECK(net.elapsed() < 5ms);
}

TEST_CASE("a hundred senders keep the link full through a shallow queue", "[grants]") {
  // Who loses frames at the start is chance, which moves one run's time by up to 2% either way.
  constexpr unsigned kRuns = 5;
  Duration total{};
  for (unsigned seed = 1; seed <= kRuns; ++seed) {
    Incast net{128, Seed{seed}};
    for (int count = 0; count < 100; ++count) net.send(net.add_sender(), kMiB);
    net.await(100);
    total += net.elapsed();
    // With equal shares all would end together.
    CHECK(net.times[49] < time_for(70 * kMiB));
  }

  CHECK(total / kRuns < time_for(100 * kMiB) * 10 / 9);
}

TEST_CASE("large transfers do not hold up small messages on other flows", "[grants]") {
  Incast net;
  Actor& bulky = net.add_sender();
  Actor neighbour{bulky.host, {}};
  Actor& small = GENERATE(false, true) ? neighbour : net.add_sender();
  net.send(bulky, 32 * kMiB);
  for (int count = GENERATE(0, 7); count > 0; --count) net.send(net.add_sender(), 32 * kMiB);
  net.send(small, 32);
  net.await(1);

  Duration longest{};
  for (std::size_t count = 2; count < 30; ++count) {
    const Duration start = net.elapsed();
    net.send(small, 32);
    net.await(count);
    REQUIRE(net.sizes.back() == 32);
    longest = std::max(longest, net.elapsed() - start);
    net.run_for(20us);
  }
  CHECK(longest < time_for(kMiB / 2));
}

}  // namespace
}  // namespace pollux::sim
