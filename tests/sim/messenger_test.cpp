#include <rdma/fi_errno.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <optional>
#include <random>

#include "lib/fabric/messenger.hpp"
#include "tests/sim/story.hpp"

namespace pollux::sim::ranks {
namespace {

using fabric::kEagerCredit;
using fabric::kLargestEager;
using fabric::kLargestInjected;
using fabric::Level;
using fabric::Wanted;
using Fate = fabric::Receives::Fate;

constexpr std::size_t kOffered = 200'000;
constexpr Wanted kAnything{.tagged = true, .ignored = ~std::uint64_t{0}};

struct Operation {
  [[nodiscard]] int error() const { return ending.value().error; }
  [[nodiscard]] const fi_cq_tagged_entry& entry() const { return ending.value().entry; }

  std::string bytes;
  std::optional<fabric::Completion> ending;
};

/// A messenger, and an application that always lets it progress.
class Rank : Pinned {
 public:
  Rank(Host& home, bool in_place, std::size_t max_message = EndpointOptions{}.max_message)
      : host{home},
        messenger{
            home.open({.port = kPort, .max_message = max_message, .receive = Receive::scattered}),
            {.works_in_place = in_place, .needs_everyone = true}},
        address{messenger.endpoint().address()},
        application_{std::in_place, home, [this] { step(); }} {}

  [[nodiscard]] Wanted tagged(std::uint64_t tag) const { return {true, address, tag}; }

  Operation& make(std::string bytes = {}) {
    return operations_.emplace_back(Operation{std::move(bytes)});
  }
  fabric::Report report(Operation& operation) {
    return {.queue = &queue_, .context = &operation, .wanted = true};
  }
  fabric::Receive into(Operation& operation) {
    return {std::as_writable_bytes(std::span{operation.bytes}), report(operation)};
  }

  /// The message is numbered by its tag.
  Operation& send(Address to, Number tag, std::size_t size, Level level = Level::reusable) {
    Operation& made = make(numbered(tag, size));
    REQUIRE(messenger.send(to, {as_bytes(made.bytes), tag, ~tag, level, false, report(made)}) == 0);
    return made;
  }
  Operation& receive(const Wanted& wanted, std::size_t size) {
    Operation& made = make(std::string(size, '?'));
    messenger.receive(wanted, into(made));
    return made;
  }
  Operation& peek(const Wanted& wanted, Fate fate) {
    Operation& made = make();
    messenger.peek(wanted, report(made), fate);
    return await(made);
  }
  Operation& await(Operation& operation) {
    collect();
    REQUIRE(host.world().run_until([&] { return operation.ending.has_value(); }, 60s));
    return operation;
  }
  void close() {
    application_.reset();
    messenger.close();
    static_cast<void>(messenger.endpoint().close());
  }

  Host& host;

 private:
  std::deque<Operation> operations_;
  fabric::Completions queue_;

 public:
  fabric::Messenger messenger;
  Address address;

 private:
  void step() {
    messenger.progress();
    collect();
  }
  void collect() {
    for (; !queue_.empty(); queue_.pop_front()) {
      Operation& operation = *static_cast<Operation*>(queue_.front().entry.op_context);
      if (operation.ending) World::fail("an operation ended twice");
      operation.ending = queue_.front();
    }
  }

  std::optional<Application> application_;
};

struct Job : Story {
  explicit Job(bool first_in_place = true, bool second_in_place = true)
      : a{add_host(), first_in_place}, b{add_host(), second_in_place} {}

  Rank a;
  Rank b;
};

void check_received(const Operation& receive, Number tag, std::size_t size) {
  REQUIRE(receive.error() == 0);
  REQUIRE(receive.entry().tag == tag);
  REQUIRE(receive.entry().data == ~tag);
  REQUIRE(receive.entry().len == size);
  REQUIRE((receive.bytes.substr(0, size) == numbered(tag, size)));
}

void check_exchange(Rank& from, Rank& to, std::size_t size) {
  Operation& sent = from.send(to.address, 99, size);
  check_received(to.await(to.receive(from.tagged(99), size)), 99, size);
  CHECK(from.await(sent).error() == 0);
}

TEST_CASE("ranks exchange every size, expected or not", "[messenger]") {
  const unsigned ways = GENERATE(0U, 1U, 2U, 3U);
  Job job{(ways & 1U) != 0, (ways & 2U) != 0};
  if (GENERATE(false, true)) job.faults().set_rates(kFaultMix);
  Number tag = 0;
  for (const std::size_t edge : {std::size_t{1}, fabric::kAlwaysEager, 256 - sizeof(fabric::Head),
                                 kLargestInjected, kLargestEager, 2 * fabric::kChunkBytes}) {
    for (const std::size_t size : {edge - 1, edge, edge + 1}) {
      CAPTURE(ways, size);
      Operation& early = job.b.receive(job.a.tagged(++tag), size + 1);
      Operation& sent = job.a.send(job.b.address, tag, size, Level::transmitted);
      check_received(job.b.await(early), tag, size);
      CHECK(early.bytes.back() == '?');
      CHECK(job.a.await(sent).error() == 0);

      Operation& unexpected = job.a.send(job.b.address, ++tag, size, Level::delivered);
      job.run_for(5ms);
      CHECK_FALSE(unexpected.ending.has_value());
      check_received(job.b.await(job.b.receive(kAnything, size)), tag, size);
      CHECK(job.a.await(unexpected).error() == 0);

      check_exchange(job.a, job.a, size);
    }
  }
}

TEST_CASE("a message too long for its receive is cut, and its send succeeds", "[messenger]") {
  const bool in_place = GENERATE(false, true);
  const std::size_t size = GENERATE(std::size_t{500}, kOffered);
  const std::size_t room = GENERATE(0U, 100U);
  Job job{in_place, in_place};
  Operation& sent = job.a.send(job.b.address, 1, size);
  if (GENERATE(false, true)) job.run_for(5ms);

  const Operation& cut = job.b.await(job.b.receive(kAnything, room));

  CHECK(cut.error() == FI_ETRUNC);
  CHECK(cut.entry().len == room);
  CHECK(cut.ending.value().overflow == size - room);
  CHECK(cut.bytes == numbered(1, room));
  CHECK(job.a.await(sent).error() == 0);
}

TEST_CASE("messages are peeked at, claimed and discarded, and receives cancelled", "[messenger]") {
  const std::size_t size = GENERATE(std::size_t{500}, kOffered);
  Job job;
  CHECK(job.b.peek(kAnything, Fate::stays).error() == FI_ENOMSG);
  Operation& cancelled = job.b.receive(kAnything, size);
  job.b.messenger.receives().cancel(&cancelled);
  CHECK(job.b.await(cancelled).error() == FI_ECANCELED);
  job.a.send(job.b.address, 1, size);
  Operation& unwanted = job.a.send(job.b.address, 2, size);
  job.a.send(job.b.address, 3, size);
  job.run_for(5ms);

  CHECK(job.b.peek(kAnything, Fate::stays).entry().len == size);
  Operation& claim = job.b.peek(kAnything, Fate::claimed);
  CHECK(claim.entry().tag == 1);
  CHECK(job.b.peek(kAnything, Fate::discarded).entry().tag == 2);

  CHECK(job.a.await(unwanted).error() == 0);
  check_received(job.b.await(job.b.receive(kAnything, size)), 3, size);
  claim = {std::string(size, '?')};
  REQUIRE(job.b.messenger.receives().take_claimed(job.b.into(claim), false));
  check_received(job.b.await(claim), 1, size);
  CHECK_FALSE(job.b.messenger.receives().take_claimed(job.b.into(claim), false));
}

TEST_CASE("what was injected beyond the credit outlives its sender's close", "[messenger]") {
  constexpr Number kCount = 2 * kEagerCredit / kLargestInjected;
  Job job;
  for (Number tag = 1; tag <= kCount; ++tag) {
    const std::string bytes = numbered(tag, kLargestInjected);
    while (job.a.messenger.send(job.b.address,
                                {as_bytes(bytes), tag, ~tag, Level::reusable, true}) == -FI_EAGAIN)
      job.run_for(100us);
  }
  job.run_for(10ms);
  std::vector<Operation*> receives;
  for (Number tag = 1; tag <= kCount; ++tag)
    receives.push_back(&job.b.receive(kAnything, kLargestInjected));

  job.a.close();

  for (Number tag = 1; tag <= kCount; ++tag)
    check_received(job.b.await(*receives[tag - 1]), tag, kLargestInjected);
}

TEST_CASE("what a rank sends just before it closes arrives", "[messenger]") {
  constexpr Number kCount = 20;
  Job job;
  check_exchange(job.a, job.b, 10);
  if (GENERATE(false, true)) job.faults().set_rates(kFaultMix);
  for (Number tag = 1; tag <= kCount; ++tag) job.a.send(job.b.address, tag, kLargestEager);

  job.a.close();

  for (Number tag = 1; tag <= kCount; ++tag)
    check_received(job.b.await(job.b.receive(kAnything, kLargestEager)), tag, kLargestEager);
  job.run_for(3 * kPeerTimeout);
  CHECK(job.b.peek(kAnything, Fate::stays).error() == FI_ENOMSG);
}

TEST_CASE("ranks that flood each other hold little, and can receive in reverse", "[messenger]") {
  constexpr Number kCount = 300;
  constexpr std::size_t kSize = 16'000;
  const bool in_place = GENERATE(false, true);
  Job job{in_place, in_place};
  std::vector<const Operation*> sends;
  for (Number tag = 1; tag <= kCount; ++tag) {
    sends.push_back(&job.a.send(job.b.address, tag, kSize));
    job.b.send(job.a.address, tag, kSize);
  }
  job.run_for(100ms);
  const auto handed_over =
      std::ranges::count_if(sends, [](const Operation* send) { return send->ending.has_value(); });
  CHECK(static_cast<std::size_t>(handed_over) == kEagerCredit / fabric::cost_of(kSize));

  for (Number tag = kCount; tag != 0; --tag) {
    check_received(job.b.await(job.b.receive(job.a.tagged(tag), kSize)), tag, kSize);
    check_received(job.a.await(job.a.receive(job.b.tagged(tag), kSize)), tag, kSize);
  }

  // The credit is back, so this needs no receive.
  job.run_for(10ms);
  CHECK(job.a.await(job.a.send(job.b.address, 1, kSize)).error() == 0);
}

TEST_CASE("chunks are copied only as the path takes them", "[messenger]") {
  constexpr std::size_t kSize = std::size_t{24} << 20U;
  Job job{false, false};
  Operation& sent = job.a.send(job.b.address, 1, kSize);
  Operation& receive = job.b.receive(kAnything, kSize);
  REQUIRE(job.run_until([&] { return receive.bytes.front() != '?'; }));
  job.b.host.pause();
  job.run_for(100ms);

  // Only what had been copied by now can arrive as it was.
  std::ranges::fill(sent.bytes, '\0');
  job.b.host.resume();

  CHECK(job.b.await(receive).error() == 0);
  CHECK(receive.bytes.find_last_not_of('\0') < kSize / 2);
}

TEST_CASE("a rendezvous in place copies its bytes once", "[messenger]") {
  constexpr std::size_t kSize = std::size_t{1} << 20U;
  Job job;
  check_exchange(job.a, job.b, kSize);
  const std::uint64_t copied =
      job.a.host.counters()[Counter::bytes_copied] + job.b.host.counters()[Counter::bytes_copied];
  CHECK(copied >= kSize);
  // The provider's own headers are counted too.
  CHECK(copied < kSize + 512);
}

TEST_CASE("a message over Pollux's own limit still arrives", "[messenger]") {
  Story net;
  Rank a{net.add_host(), true, kOffered / 2};
  Rank b{net.add_host(), true, kOffered / 2};
  check_exchange(a, b, kOffered);
}

TEST_CASE("the loss of a rank fails all that waits for it", "[messenger]") {
  const bool in_place = GENERATE(false, true);
  const bool dies = GENERATE(false, true);
  Job job{in_place, in_place};
  job.b.send(job.a.address, 1, 100);
  job.b.send(job.a.address, 2, kOffered);
  Operation& offer = job.a.send(job.b.address, 3, kOffered);
  Operation& directed = job.a.receive(job.b.tagged(4), 1);
  Operation& any = job.a.receive({.tagged = true, .tag = 5}, 1);
  job.run_for(10ms);

  dies ? job.b.host.kill() : job.b.close();

  CHECK(job.a.await(job.a.receive(job.b.tagged(2), kOffered)).error() == FI_EHOSTUNREACH);
  CHECK(job.a.await(offer).error() == FI_EHOSTUNREACH);
  CHECK(job.a.await(directed).error() == FI_EHOSTUNREACH);
  check_received(job.a.await(job.a.receive(job.b.tagged(1), 100)), 1, 100);
  CHECK(job.a.messenger.send(job.b.address, {}) == -FI_EHOSTUNREACH);
  job.run_for(3 * kPeerTimeout);
  CHECK(any.ending.has_value() == dies);
  job.a.messenger.forget(job.b.address);
  CHECK(job.a.peek(kAnything, Fate::stays).error() == FI_ENOMSG);
}

TEST_CASE("a rank that was forgotten alive is not missed", "[messenger]") {
  Job job;
  check_exchange(job.a, job.b, 10);
  const Operation& any = job.a.receive(kAnything, 1);
  job.a.messenger.forget(job.b.address);

  job.b.host.kill();
  job.run_for(3 * kPeerTimeout);

  CHECK_FALSE(any.ending.has_value());
  CHECK(job.a.peek(kAnything, Fate::stays).error() == FI_ENOMSG);
}

TEST_CASE("a rank's successor starts afresh", "[messenger]") {
  Story net;
  Rank a{net.add_host(), true};
  Host& host = net.add_host();
  std::optional<Rank> b{std::in_place, host, true};
  Operation* last = nullptr;
  for (Number tag = 1; tag < 40; ++tag) last = &a.send(b->address, tag, kLargestEager);
  b->send(a.address, 1, kOffered);
  net.run_for(10ms);

  if (GENERATE(false, true)) b->close();
  host.kill();
  b.reset();
  host.restart();
  b.emplace(host, true);
  b->send(a.address, 2, kOffered);
  net.run_for(10ms);

  CHECK(a.await(*last).error() == FI_EHOSTUNREACH);
  CHECK(a.await(a.receive(kAnything, kOffered)).error() == FI_EHOSTUNREACH);
  check_received(a.await(a.receive(kAnything, kOffered)), 2, kOffered);
  CHECK(a.await(a.send(b->address, 3, kLargestEager)).error() == 0);
  net.run_for(3 * kPeerTimeout);
  check_exchange(a, *b, kOffered);
  Operation& waiting = a.receive(b->tagged(4), 1);
  host.kill();
  CHECK(a.await(waiting).error() == FI_EHOSTUNREACH);
}

TEST_CASE("an answer to a rank's predecessor ends none of its sends", "[messenger]") {
  Story net;
  Actor receiver{net.add_host()};
  Host& host = net.add_host();
  std::optional<Rank> rank{std::in_place, host, false};
  rank->send(receiver.peer().address(), 1, kOffered);
  receiver.await_messages(1);
  fabric::Offer old;
  std::memcpy(&old, &receiver.received[0][sizeof(fabric::Head)], sizeof old);
  host.kill();
  rank.reset();
  host.restart();
  rank.emplace(host, false);
  const Operation& sent = rank->send(receiver.peer().address(), 1, kOffered);
  receiver.await_messages(2);

  const fabric::Head done{.kind = fabric::Kind::done, .tag = static_cast<std::uint64_t>(old.send)};
  receiver.post(receiver.senders[1], std::string{as_text(fabric::bytes_of(done))});
  net.run_for(10ms);

  CHECK_FALSE(sent.ending.has_value());
}

TEST_CASE("malformed messages match nothing and end nothing", "[messenger]") {
  Job job;
  Actor stranger{job.add_host()};
  const Operation& waiting = job.a.receive(kAnything, 100);
  const auto say = [&](const fabric::Head& head, std::size_t size) {
    std::string text{as_text(fabric::bytes_of(head))};
    text.resize(size, '\x7f');
    stranger.post(Peer{job.a.address}, text);
  };
  constexpr std::size_t kHead = sizeof(fabric::Head);
  say({.kind = fabric::Kind::eager, .tagged = 1}, kHead - 1);
  say({.kind = fabric::Kind::eager, .version = 99, .tagged = 1}, kHead);
  say({.kind = fabric::Kind::offer, .tagged = 1}, kHead + 3);
  for (const auto kind :
       {fabric::Kind::request, fabric::Kind::chunk, fabric::Kind::done, fabric::Kind{200}}) {
    for (const std::size_t size : {kHead, kHead + 24})
      say({.kind = kind, .tagged = 1, .credit = ~0U, .tag = 1}, size);
  }
  job.run_for(10ms);

  CHECK_FALSE(waiting.ending.has_value());
  job.b.send(job.a.address, 1, 100);
  job.run_for(10ms);
  check_received(waiting, 1, 100);
}

constexpr std::size_t kWaiting = 10'000;

/// Patterns and messages from few sources and tags, so that many fit each.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_{seed} {
    for (std::size_t i = 0; i < partners_.size(); ++i)
      partners_[i].address.port = static_cast<std::uint16_t>(i + 1);
  }
  fabric::Partner& partner() { return partners_[random_() % partners_.size()]; }
  std::uint64_t tag() { return random_() % 512; }
  /// Of more shapes than are indexed at once, though most are of two.
  fabric::Pattern pattern() {
    const std::uint64_t ignored = random_() % 500 == 0 ? random_() % 6 * 97 : 0;
    const bool any_source = random_() % 4 == 0;
    const Address source = partner().address;
    return fabric::Pattern::of({ignored, any_source}, source, tag());
  }

 private:
  std::mt19937 random_;
  std::array<fabric::Partner, 3> partners_;
};

bool takes(const fabric::Pattern& pattern, Address source, std::uint64_t tag) {
  return ((pattern.tag ^ tag) & ~pattern.shape.ignored) == 0 &&
         (pattern.shape.any_source || pattern.source == source);
}

TEST_CASE("10,000 posted receives match as a list would", "[messenger]") {
  Dice dice{1};
  fabric::PostedReceives posted;
  std::vector<fabric::Pattern> patterns(kWaiting);
  std::vector<fabric::Pattern*> list;
  for (fabric::Pattern& pattern : patterns) {
    pattern = dice.pattern();
    posted.add(pattern, {.report = {.context = &pattern}});
    list.push_back(&pattern);
  }
  for (std::size_t i = 0; i < kWaiting; ++i) {
    if (i % 100 == 99) {
      REQUIRE(posted.take_by_context(list.back()).has_value());
      list.pop_back();
    }
    const Address source = dice.partner().address;
    const std::uint64_t tag = dice.tag();
    const auto expected = std::ranges::find_if(
        list, [&](const fabric::Pattern* pattern) { return takes(*pattern, source, tag); });
    const auto taken = posted.take(source, tag);
    REQUIRE(taken.has_value() == (expected != list.end()));
    if (!taken) continue;
    REQUIRE(taken->report.context == *expected);
    list.erase(expected);
  }
}

TEST_CASE("10,000 unexpected messages match as a list would", "[messenger]") {
  Dice dice{2};
  fabric::UnexpectedMessages unexpected;
  std::list<fabric::Arrival> list;
  for (std::uint64_t i = 0; i < 2 * kWaiting; ++i) {
    if (i < kWaiting || i % 4 == 0)
      unexpected.add(
          list.emplace_back(fabric::Arrival{&dice.partner(), {.tag = dice.tag(), .data = i}}));
    if (i < kWaiting) continue;
    const fabric::Pattern pattern = dice.pattern();
    const auto expected = std::ranges::find_if(list, [&](const fabric::Arrival& arrival) {
      return takes(pattern, arrival.from->address, arrival.head.tag);
    });
    const auto age = unexpected.find(pattern);
    REQUIRE(age.has_value() == (expected != list.end()));
    if (!age) continue;
    REQUIRE(unexpected.take(*age).head.data == expected->head.data);
    list.erase(expected);
  }
}

}  // namespace
}  // namespace pollux::sim::ranks
