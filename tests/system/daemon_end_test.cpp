#include <catch2/catch.hpp>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <random>
#include <set>
#include <thread>

#include "daemon.hpp"
#include "programs.hpp"

namespace pollux::test {
namespace {

using namespace std::chrono_literals;

/// A peer and fellow member of clients that are killed.
class Witness {
 public:
  static constexpr std::uint16_t kFirstPort = 7001;
  static constexpr std::uint16_t kAtOnce = 5;

  explicit Witness(Daemon& daemon)
      : daemon_{daemon},
        node_{daemon.attach()},
        endpoint_{node_.open()},
        group_{node_.create_group("common")} {}

  [[nodiscard]] const Node& node() const noexcept { return node_; }

  /// Kills some while they start, and the others at work. Each round uses the same ports and names.
  void kill_a_round() {
    std::deque<Process> clients;
    for (std::uint16_t port = kFirstPort; port < kFirstPort + kAtOnce; ++port) {
      clients.emplace_back(Command{DAEMON_CLIENT, daemon_.socket(), "busy", std::to_string(port),
                                   to_string(endpoint_.address())});
    }
    for (std::size_t at = 0; at < clients.size(); ++at) {
      if (random_() % 2 == 0)
        listen_until(clients[at], [&] { return watched_.contains(kFirstPort + at); });
      std::this_thread::sleep_for(std::chrono::microseconds{random_() % 5000});
      clients[at].signal(SIGKILL);
    }
    for (Process& client : clients) {
      const Ending ending = client.finish();
      INFO(ending.errors);
      REQUIRE(ending.status == 128 + SIGKILL);
    }
    listen_until(daemon_.process(), [&] {
      return node_.survey().at(0).endpoints.size() == 2 && group_.members().size() == 1;
    });
    listen_until(daemon_.process(), [&] { return watched_.empty(); });
  }

  [[nodiscard]] std::size_t deaths_told() const noexcept { return deaths_told_; }

 private:
  void listen_until(Process& process, const std::function<bool()>& condition) {
    const auto watch = [&](const Message& message) {
      if (watched_.insert(message.peer().address().port).second)
        REQUIRE(endpoint_.watch(message.peer()) == Status::ok);
    };
    const auto mourn = [&](const Event& event) {
      if (event.kind == Event::Kind::peer_dead)
        deaths_told_ += watched_.erase(event.peer.address().port);
    };
    process.wait_until("the witness to hear", [&] {
      while (endpoint_.poll(watch, mourn) != 0 && !condition()) {
      }
      group_.poll([](const GroupMessage& /*message*/) {}, [](const Event& /*event*/) {});
      return condition() && endpoint_.poll(watch, mourn) == 0;
    });
  }

  Daemon& daemon_;
  Node node_;
  Endpoint endpoint_;
  Group group_;
  std::set<std::size_t> watched_;
  std::size_t deaths_told_ = 0;
  std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

TEST_CASE("killed clients leave nothing behind, and their peers are told", "[daemon]") {
  const char* const wanted = ::secure_getenv("POLLUX_TEST_KILLS");
  const std::size_t kills = wanted != nullptr ? std::stoul(wanted) : 100;
  // A few rounds' worth, so that what is not given back is soon missed.
  Daemon daemon{portless_daemon() + "--clients 16 --endpoints 64 --memory 4GiB"};
  const Node observer = daemon.attach();
  const Holdings before = daemon.holdings(observer);
  const std::size_t memory_before = daemon.resident_bytes();

  {
    Witness witness{daemon};
    for (std::size_t killed = 0; killed < kills; killed += Witness::kAtOnce) witness.kill_a_round();
    CHECK(witness.deaths_told() > 0);
  }

  CHECK_NOTHROW(daemon.process().wait_until("all to be back",
                                            [&] { return daemon.holdings(observer) == before; }));
  CHECK(daemon.holdings(observer) == before);
  const std::size_t memory_after = daemon.resident_bytes();
  if (wanted != nullptr) WARN(before << "; resident " << memory_before << " to " << memory_after);
  // Its tables keep the pages that they have touched, and a sanitizer keeps much more.
  if (std::string_view{SANITIZERS} == "none")
    CHECK(memory_after < memory_before + (std::size_t{4} << 20U));
  CHECK_THAT(daemon.process().errors(), !Catch::Contains("detached"));
  daemon.stop();
}

TEST_CASE("the clients of a killed daemon are told, and attach to the next", "[daemon]") {
  constexpr std::uint16_t kFirstPort = 7000;
  Daemon daemon;
  const auto attach_eight = [&] {
    std::vector<Endpoint> clients;
    for (std::uint16_t port = kFirstPort; port < kFirstPort + 8; ++port)
      clients.push_back(daemon.attach().open({.port = port}));
    for (Endpoint& client : clients) {
      REQUIRE(client.send(Peer{clients[0].address()}, as_bytes("here")) == Status::ok);
      CHECK(await_text(clients[0]) == "here");
    }
    return clients;
  };
  std::vector<Endpoint> clients = attach_eight();
  const Buffer buffer = clients[0].allocate(4096);
  std::ranges::fill(buffer.bytes(), std::byte{7});

  daemon.restart();

  for (Endpoint& client : clients) {
    CHECK(await_event(client, Event::Kind::detached).cause == Cause::daemon_lost);
    CHECK(client.send(Peer{client.address()}, as_bytes("lost")) == Status::closed);
  }
  CHECK(std::ranges::count(buffer.bytes(), std::byte{7}) == 4096);
  clients = attach_eight();
  daemon.stop();
}

/// A daemon that has been told to stop, with sends that wait for their receiver to read.
struct Draining {
  static constexpr int kMessages = 100;

  explicit Draining(const std::string& timeout)
      : daemon{portless_daemon() + "--drain-timeout" + timeout} {
    for (int number = 0; number < kMessages; ++number)
      REQUIRE(sender.send(Peer{receiver.address()}, as_bytes(text_of(number))) == Status::ok);
    daemon.process().signal(SIGTERM);
    daemon.process().await("draining");
  }
  [[nodiscard]] static std::string text_of(int number) {
    return std::to_string(number) + std::string(1000, '.');
  }

  Daemon daemon;
  Node node = daemon.attach();
  Endpoint sender = node.open();
  Endpoint receiver = daemon.attach().open({.receive_budget = kSmallestLimit});
};

TEST_CASE("on SIGTERM a daemon delivers what was sent, and takes nothing new", "[daemon]") {
  Draining draining{"3600"};

  CHECK_THROWS_WITH(draining.node.open(), Catch::Contains("shutting down"));
  CHECK_THROWS_WITH(draining.daemon.attach(), Catch::Contains("no polluxd"));
  CHECK(draining.sender.send(Peer{draining.receiver.address()}, as_bytes("late")) ==
        Status::closed);
  for (int number = 0; number < Draining::kMessages; ++number)
    REQUIRE(await_text(draining.receiver) == Draining::text_of(number));

  CHECK(draining.daemon.process().finish().status == 0);
  await_event(draining.receiver, Event::Kind::detached);
  CHECK(draining.sender.close() == Status::ok);
}

TEST_CASE("a drain ends at its timeout, or on a second signal", "[daemon]") {
  const bool impatient = GENERATE(false, true);
  Draining draining{impatient ? "3600" : "0.1"};
  if (impatient) draining.daemon.process().signal(SIGINT);

  CHECK(draining.daemon.process().finish().status == 0);
  CHECK(draining.sender.close() != Status::ok);
}

}  // namespace
}  // namespace pollux::test
