#include <catch2/catch.hpp>

#include <chrono>
#include <csignal>
#include <future>
#include <list>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "programs.hpp"

namespace pollux::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kNoticeWithin = std::string_view{SANITIZERS} == "none" ? 3s : 10s;

TEST_CASE("a client whose server is killed says so and exits 1 within 3 s, in every mode",
          "[memif]") {
  struct Story {
    Story(const std::string& options, const Setup& setup)
        : pair{link, setup}, client{pair.client() + kEndless + options} {
      client.await(kUnderWay);
      pair.server().signal(SIGKILL);
      // The end is timed at once, and not after the other stories have begun.
      ending = std::async(std::launch::async, [this, killed = Clock::now()] {
        return std::pair{client.finish(), Clock::now() - killed};
      });
    }
    Memif link;
    PerfPair pair;
    Process client;
    std::future<std::pair<Ending, Clock::duration>> ending;
  };

  // They wait out their timeouts side by side.
  std::list<Story> stories;
  stories.emplace_back("--mode ordered --test rpc", Setup{.client = "--progress dedicated"});
  stories.emplace_back("--mode unordered --test stream", Setup{});
  stories.emplace_back("--mode at-least-once --test latency", Setup{});
  stories.emplace_back("--mode unreliable --test stream", Setup{});
  for (Story& story : stories) {
    const auto [ending, delay] = story.ending.get();
    CHECK(delay < kNoticeWithin);
    CHECK(ending.status == 1);
    CHECK_THAT(ending.errors, Catch::Contains("lost the server"));
  }
}

TEST_CASE("a server outlives killed clients, and serves the next at once", "[memif]") {
  const Memif link;
  PerfPair pair{link};
  for (const std::string test : kTests) {
    Process client{pair.client() + kEndless + "--test" + test};
    client.await(kUnderWay);
    client.signal(SIGKILL);
    CHECK(client.finish().status == 128 + SIGKILL);
    pair.verify("--count 200 --test " + test);
  }
  pair.server().await("ends early");
  pair.stop();
}

TEST_CASE("an inline application that computes is not dead, and misses no message", "[memif]") {
  const Memif link;
  Process watcher{link.command(WATCHDOG_PEER, End::server, "") + "--peer-timeout 0.5 watch"};
  Process worker{link.command(WATCHDOG_PEER, End::client, "") +
                 "--peer-timeout 30 --progress inline compute"};

  const Ending watched = watcher.finish();
  // Only this ends the computation.
  const Ending worked = worker.finish();

  INFO(watched.errors << worked.errors);
  CHECK(watched.status == 0);
  CHECK(watched.output == "900 acknowledged\n");
  CHECK(worked.status == 0);
  CHECK(worked.output == "900 read in order\n");
}

TEST_CASE("a server sleeps between tests", "[memif]") {
  const Memif link;
  PerfPair pair{link};
  pair.verify("--count 100");

  // It stays awake for a while after its last work.
  Process& server = pair.server();
  CHECK_NOTHROW(server.wait_until("a quiet half second", [&] {
    const auto before = server.cpu_time();
    std::this_thread::sleep_for(500ms);
    return server.cpu_time() - before < 125ms;
  }));
  pair.stop();
}

TEST_CASE("a client may start before its server", "[memif]") {
  const Memif link;
  Process client{client_command(link) + "--peer-timeout 30 --count 100 --verify --json"};
  client.await(kLaunched);
  PerfPair pair{link};

  check_delivery(figures_of(client.finish()), "ordered");
  pair.stop();
}

TEST_CASE("a client with no server says what to start", "[memif]") {
  const Memif link;
  const Ending ending = run(client_command(link) + "--peer-timeout 0.3");

  CHECK(ending.status == 1);
  CHECK_THAT(ending.errors,
             Catch::Contains("no server at 192.0.2.1") && Catch::Contains("--serve"));
}

TEST_CASE("an interrupted client still reports, and an interrupted server exits 0", "[memif]") {
  const Memif link;
  PerfPair pair{link};
  // A signal leaves only a second for what is in flight.
  Process client{pair.client() + kEndless + "--test stream --window 64 --json"};
  client.await(kUnderWay);

  client.signal(SIGINT);
  check_delivery(figures_of(client.finish()), "ordered");
  pair.server().signal(SIGINT);
  CHECK(pair.server().finish().status == 0);
}

TEST_CASE("an interrupted client does not wait for a server that has stalled", "[memif]") {
  const Memif link;
  PerfPair pair{link, {.client = "--peer-timeout 1000"}};
  std::optional<Process> client{pair.client() + kEndless};
  client->await(kUnderWay);
  pair.server().freeze();

  const auto interrupt = [&] {
    client->signal(SIGTERM);
    const Ending ending = client->finish();
    CHECK(ending.status == 1);
    CHECK_THAT(ending.errors, Catch::Contains("interrupted"));
  };
  interrupt();  // While it drains.
  client.emplace(pair.client() + kEndless);
  client->await(kLaunched);
  interrupt();  // Before its test has begun.
}

TEST_CASE("a launch that fails for lack of memory ends with its message, every time", "[memif]") {
  // The EAL's interrupt thread races with the clean-up, so one run shows little.
  for (int attempt = 0; attempt < 10; ++attempt) {
    check_refusal(run(server_command(Memif{}, {.eal = "--no-huge -m 2"})), 1, "memory");
  }
}

}  // namespace
}  // namespace pollux::test
