#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <cstdlib>
#include <set>

#include "daemon.hpp"
#include "programs.hpp"
#include "rogue.hpp"
#include "service/user.hpp"

namespace pollux::test {
namespace {

using Catch::Contains;
using channel::Verb;

/// A send that waits this long is taken to be held back. To be wrong only makes a test milder.
constexpr std::chrono::milliseconds kBrief{50};

/// A daemon through which a good client streams all the while.
class Bystanders {
 public:
  Bystanders() : server_{daemon.command(POLLUX_PERF) + "--serve"} {
    server_.await("serving at");
    client_
        .emplace(daemon.command(POLLUX_PERF) + "--peer 127.0.0.1 --test stream --verify --json" +
                 "--size 3000 --seconds 600 --stats-period 0.02")
        .await(kUnderWay);
  }

  /// Returns the reason that `client` is given, which must be in the log too.
  std::string check_detached(const RawClient& client) {
    std::string reason = client.farewell();
    daemon.process().await(": " + reason + "\n");
    return reason;
  }

  void await_turn() const { static_cast<void>(observer_.survey()); }

  void check_unharmed() {
    client_.value().signal(SIGINT);
    check_delivery(figures_of(client_.value().finish()), "ordered");
    server_.signal(SIGTERM);
    CHECK(server_.finish().status == 0);
    CHECK_NOTHROW(daemon.process().wait_until(
        "all to be back", [&] { return daemon.holdings(observer_) == before_; }));
    CHECK(daemon.holdings(observer_) == before_);
    daemon.stop();
  }

  Daemon daemon;

 private:
  Node observer_ = daemon.attach();
  Holdings before_ = daemon.holdings(observer_);
  Process server_;
  std::optional<Process> client_;
};

void write_nonsense(Rogue& rogue, unsigned seed) {
  for (unsigned step = 0; step <= seed % 7; ++step) {
    for (int sound = 0; sound < 3; ++sound) rogue.write_sound();
    if (seed % 5 == 1) rogue.write_random();
    if (seed % 5 > 1) rogue.write_mutated();
  }
  if (seed % 5 == 0) {
    rogue.scribble();
  } else {
    // In case all its changes were harmless.
    rogue.write(channel::Request::packed,
                std::vector<std::byte>(channel::RingMemory::kMaxBody + 1));
  }
}

TEST_CASE("clients that write nonsense to their memory are detached, and harm nobody", "[daemon]") {
  constexpr unsigned kAtOnce = 50;
  const char* const wanted = ::secure_getenv("POLLUX_TEST_ROGUES");
  const std::size_t count = wanted != nullptr ? std::stoul(wanted) : 300;
  Bystanders others;
  std::set<std::string> reasons;

  for (unsigned first = 0; first < count; first += kAtOnce) {
    INFO("seeds from " << first);
    std::deque<Rogue> rogues;
    for (unsigned seed = first; seed < first + kAtOnce; ++seed) {
      Rogue& rogue =
          rogues.emplace_back(others.daemon.socket(), seed,
                              seed % 4 == 0 ? Rogue::Opens::group : Rogue::Opens::endpoint);
      write_nonsense(rogue, seed);
      if (seed % 5 != 0) continue;
      // A turn that was under way may have written the ring's cursor anew, leaving it sound and
      // empty.
      others.await_turn();
      rogue.scribble();
    }
    for (const Rogue& rogue : rogues) reasons.insert(others.check_detached(rogue));
  }

  for (const char* const words :
       {"cut short", "not its own", "makes no sense", "do not add up", "too long", "overwritten"}) {
    CHECK_THAT(Catch::Detail::stringify(reasons), Contains(words));
  }
  others.check_unharmed();
}

TEST_CASE("clients that misuse the control socket are detached, and harm nobody", "[daemon]") {
  Bystanders others;
  const std::string& socket = others.daemon.socket();
  const auto check_refused = [&](RawClient&& client, const auto& message, const char* words) {
    client.say(message);
    CHECK_THAT(others.check_detached(client), Contains(words));
  };
  using channel::Call;

  check_refused(RawClient{socket}, Call{.version = channel::kCallVersion + 1}, "another version");
  check_refused(RawClient{socket}, as_bytes("hi"), "no call");
  check_refused(RawClient{socket}, Call{.verb = Verb::open}, "out of turn");
  check_refused(RawClient{socket}, Call{.engine = 9}, "engine");
  check_refused(Rogue{socket, 1}, Call{.verb = Verb::arena}, "twice");
  check_refused(Rogue{socket, 1}, Call{.verb = Verb::grow, .extent = {.size = 1}}, "beyond");
  check_refused(Rogue{socket, 1}, Call{.verb = Verb::remove_region}, "does not have");
  const Survey survey = others.daemon.attach().survey().at(0);
  for (const Survey::Endpoint& others_own : survey.endpoints) {
    check_refused(Rogue{socket, 1}, Call{.verb = Verb::close, .port = others_own.port},
                  "does not have");
  }

  const Rogue flooder{socket, 1};
  int calls = 0;
  while (calls < 100'000 && flooder.say(Call{.verb = Verb::survey})) ++calls;
  CHECK(calls < 100'000);
  CHECK(flooder.hear().files.size() == 1);
  CHECK(flooder.hear().text == "it does not read the answers to its calls");
  others.daemon.process().await("does not read");

  others.check_unharmed();
}

TEST_CASE("a client that sends a descriptor, or abuses its bell, harms nobody", "[daemon]") {
  Bystanders others;
  {
    const Rogue rogue{others.daemon.socket(), 1};
    const RawClient::Heard heard = rogue.ask({.verb = Verb::bell});
    const int bell = heard.files.at(0).get();
    REQUIRE(::fcntl(bell, F_SETFL, 0) == 0);
    REQUIRE(::eventfd_write(bell, UINT64_MAX - 1) == 0);
    check_serves(others.daemon.attach());

    const channel::Call call{.verb = Verb::counters};
    if (rogue.say(std::as_bytes(std::span{&call, 1}), std::array{bell})) {
      CHECK(others.check_detached(rogue) == "it sent descriptors");
    } else {
      CHECK(errno == EPERM);
    }
  }
  others.check_unharmed();
}

TEST_CASE("all clients of a user share one ration of calls", "[daemon]") {
  constexpr int kClients = 20;
  constexpr int kCallsOfEach = 100;
  Daemon daemon;
  std::deque<RawClient> clients;
  while (clients.size() < kClients)
    clients.emplace_back(daemon.socket()).ask({.verb = Verb::hello});

  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < kCallsOfEach; ++round) {
    for (const RawClient& client : clients) client.say({.verb = Verb::counters});
    for (const RawClient& client : clients) static_cast<void>(client.hear());
  }
  using service::Ration;
  CHECK(std::chrono::steady_clock::now() - start >=
        (kClients * kCallsOfEach - Ration::kBurst) * Ration::kSpacing);
}

TEST_CASE("a user's stalled groups cannot fill the store that all groups share",
          "[daemon][memif]") {
  // With full windows, these are a little more than a user's share.
  constexpr std::size_t kGroups = 26;
  const Memif link;
  const std::string options = "--peer-timeout 60 --mbufs 4096";
  Daemon here{link.command(POLLUXD, End::server, "") + options};
  Daemon there{link.command(POLLUXD, End::client, "") + options};
  Node deaf = here.attach();
  Node talkative = there.attach();
  const std::string text(1300, '.');
  std::vector<Group> senders;
  std::vector<Group> members;
  while (senders.size() < kGroups) {
    const std::string name = std::to_string(senders.size());
    Group& sender = senders.emplace_back(
        talkative.create_group(name, {.window = kMaxGroupWindow}, {.own_messages = false}));
    members.push_back(deaf.join(name, "192.0.2.2", {.receive_budget = kSmallestLimit}));
    for (std::size_t sent = 0; sent < kMaxGroupWindow; ++sent)
      REQUIRE(sender.send(as_bytes(text), {.timeout = kEventually}) == Status::ok);
  }

  std::size_t removed = 0;
  const auto count = [&](const Event& event) {
    if (event.kind == Event::Kind::left && event.cause == Cause::too_slow) ++removed;
  };
  here.process().wait_until("a member to be removed", [&] {
    for (Group& sender : senders) sender.poll([](const GroupMessage& /*message*/) {}, count);
    return removed != 0;
  });
  // Those within the share stay.
  CHECK(senders.front().members().size() == 2);
  // Closing would wait for readers.
  here.process().signal(SIGKILL);
  there.process().signal(SIGKILL);
}

TEST_CASE("a client cannot take its memory from under the daemon", "[daemon]") {
  Bystanders others;
  {
    const Rogue rogue{others.daemon.socket(), 1};
    REQUIRE(rogue.files().size() == 4);
    for (const Descriptor& file : rogue.files()) {
      CHECK(::ftruncate(file.get(), 0) != 0);
      CHECK(::ftruncate(file.get(), off_t{1} << 40U) != 0);
      CHECK(::fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, kHugepage) != 0);
    }
  }
  {
    // It forbids further seals before the daemon has added its last.
    const RawClient client{others.daemon.socket()};
    client.ask({.verb = Verb::hello});
    const RawClient::Heard arena = client.ask({.verb = Verb::arena});
    CHECK(::ftruncate(arena.files.at(0).get(), 0) != 0);
    REQUIRE(::fcntl(arena.files.at(0).get(), F_ADD_SEALS, F_SEAL_SEAL) == 0);
    client.say({.verb = Verb::mapped, .port = 1});
    CHECK_THAT(others.check_detached(client), Contains("seals"));
  }
  others.check_unharmed();
}

TEST_CASE("a client that stops reading is only held back", "[daemon]") {
  Bystanders others;
  {
    Endpoint deaf = others.daemon.attach().open({.receive_budget = kSmallestLimit});
    Endpoint sender = others.daemon.attach().open();
    const auto text_of = [](int number) { return std::to_string(number) + std::string(500, '.'); };
    int sent = 0;
    Status status = Status::ok;
    while (sent < 100'000 && (status = sender.send(Peer{deaf.address()}, as_bytes(text_of(sent)),
                                                   {.timeout = kBrief})) == Status::ok) {
      ++sent;
    }
    CHECK(status == Status::timed_out);
    check_serves(others.daemon.attach());

    for (int number = 0; number < sent; ++number) REQUIRE(await_text(deaf) == text_of(number));
  }
  CHECK_THAT(others.daemon.process().errors(), !Contains("detached"));
  others.check_unharmed();
}

TEST_CASE("memory that a client declines to map stays within its quota", "[daemon]") {
  Daemon daemon{portless_daemon() + "--memory 48MiB"};
  const Rogue rogue{daemon.socket(), 1};
  const channel::Call grow{.verb = Verb::grow, .extent = {.size = 3 * kHugepage}};
  rogue.ask(grow);
  rogue.ask({.verb = Verb::mapped});

  CHECK_THROWS_WITH(rogue.ask(grow), Contains("quota of memory"));
}

TEST_CASE("a crowd that never reads cannot use up the port's pool", "[daemon][memif]") {
  const bool in_groups = GENERATE(false, true);
  CAPTURE(in_groups);
  const Memif link;
  const std::string options = "--peer-timeout 60 --mbufs 4096";
  Daemon here{link.command(POLLUXD, End::server, "") + options};
  Daemon there{link.command(POLLUXD, End::client, "") + options};
  Node deaf = here.attach();
  Node talkative = there.attach();
  Endpoint listener = here.attach().open();
  Endpoint speaker = there.attach().open();
  const auto check_heard = [&] {
    REQUIRE(speaker.send(Peer{listener.address()}, as_bytes("hello")) == Status::ok);
    CHECK(await_text(listener) == "hello");
  };
  check_heard();

  const std::string text(1000, '.');
  const auto fill = [&](const auto& send) {
    for (int sent = 0; sent < 10'000 && send(SendOptions{.timeout = kBrief}) == Status::ok;) ++sent;
  };
  std::vector<Endpoint> endpoints;
  std::vector<Group> groups;
  for (int number = 0; number < 6; ++number) {
    if (in_groups) {
      const std::string name = std::to_string(number);
      groups.push_back(
          deaf.create_group(name, {.window = kMaxGroupWindow}, {.receive_budget = kSmallestLimit}));
      Group& sender =
          groups.emplace_back(talkative.join(name, "192.0.2.1", {.own_messages = false}));
      fill([&](const SendOptions& brief) { return sender.send(as_bytes(text), brief); });
    } else {
      const Peer peer{endpoints.emplace_back(deaf.open()).address()};
      Endpoint& sender = endpoints.emplace_back(talkative.open());
      fill([&](const SendOptions& brief) { return sender.send(peer, as_bytes(text), brief); });
    }
  }

  check_heard();
  Group owner = here.attach().create_group("other");
  Group member = there.attach().join("other", "192.0.2.1");
  REQUIRE(member.send(as_bytes("hello")) == Status::ok);
  bool came = false;
  while (!came && owner.wait(kEventually) == Status::ok)
    owner.poll([&](const GroupMessage& /*message*/) { came = true; });
  CHECK(came);
  // Closing would wait for readers.
  here.process().signal(SIGKILL);
  there.process().signal(SIGKILL);
}

}  // namespace
}  // namespace pollux::test
