#include <pollux/asio.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <deque>
#include <functional>
#include <optional>
#include <ranges>
#include <thread>

#include "node.hpp"
#include "tests/support/scratch.hpp"
#include "tests/system/process.hpp"

namespace pollux::test {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;
using Outcome = std::optional<error_code>;

const error_code kAborted = asio::error::operation_aborted;

std::string text_of(const Received& received) {
  return std::string{as_text(std::get<Message>(received).bytes())};
}

auto into(Outcome& outcome) {
  return [&outcome](error_code error, const auto&... /*received*/) { outcome = error; };
}

struct Loop {
  /// A destructor would wait for the sends that a test has left unread.
  ~Loop() {
    for (AsioEndpoint* endpoint : {&alice, &bob}) endpoint->async_close(0s, asio::detached);
    context.restart();
    context.run();
  }

  AsioEndpoint open(const EndpointOptions& options = kStrict) {
    return {context.get_executor(), node().open(options)};
  }
  /// Until nothing is pending.
  void run() {
    context.restart();
    context.run_for(kPatience);
    REQUIRE(context.stopped());
  }
  void run_until(const std::function<bool()>& done) {
    context.restart();
    while (!done()) REQUIRE(context.run_one_for(kPatience) == 1);
  }
  /// Runs `body` to its end. Its first operation has to wait for a turn, and the rest need not.
  void run(std::function<asio::awaitable<void>()> body) {
    bool ended = false;
    asio::co_spawn(context, std::move(body), [&](const std::exception_ptr& error) {
      if (error) std::rethrow_exception(error);
      ended = true;
    });
    run_until([&] { return ended; });
  }
  /// Starts more sends than there is room for, and returns once the rest waits.
  void flood() {
    for (std::size_t i = 0; i < kFlood; ++i) {
      texts.push_back(std::to_string(i) + std::string(1000, ' '));
      alice.async_send(to_bob, as_bytes(texts.back()),
                       [this](error_code error) { sent.push_back(error); });
    }
    run_until([&] { return !sent.empty(); });
  }
  asio::awaitable<void> receive_flood() {
    for (std::size_t i = 0; i < kFlood; ++i) {
      const Received received = co_await bob.async_receive(asio::use_awaitable);
      if (text_of(received) == texts[i]) ++in_order;
    }
  }

  static constexpr std::size_t kFlood = 5000;
  std::deque<std::string> texts;
  std::vector<error_code> sent;
  std::size_t in_order = 0;
  asio::io_context context;
  AsioEndpoint alice = open();
  AsioEndpoint bob = open();
  Peer to_alice{alice.endpoint().address()};
  Peer to_bob{bob.endpoint().address()};
};

}  // namespace

TEST_CASE_METHOD(Loop, "handlers run after the call that started them", "[asio]") {
  Outcome first;
  Outcome second;
  std::string text;
  alice.async_send(to_bob, as_bytes("hello"), [&](error_code error) {
    first = error;
    alice.async_send(Peer{}, as_bytes("to nobody"), into(second));
    CHECK_FALSE(second);
  });
  bob.async_receive([&](error_code /*error*/, const Received& got) { text = text_of(got); });
  CHECK_FALSE(first);

  run();

  CHECK(first.value() == error_code{});
  CHECK(second.value() == Status::invalid_peer);
  CHECK(text == "hello");
}

TEST_CASE_METHOD(Loop, "futures work from another thread, and buffers can be sent", "[asio]") {
  Buffer buffer = alice.endpoint().allocate(20'000);
  std::ranges::fill(buffer.bytes(), std::byte{'x'});
  auto work = asio::make_work_guard(context);
  const std::jthread runner{[&] { context.run_for(kPatience); }};

  auto received = bob.async_receive(asio::use_future);
  alice.async_send(to_bob, std::move(buffer), asio::use_future).get();
  CHECK(text_of(received.get()) == std::string(20'000, 'x'));
  alice.async_close(asio::use_future).get();
  CHECK_THROWS_WITH(alice.async_send(to_bob, Bytes{}, asio::use_future).get(), "closed");
  work.reset();
}

TEST_CASE_METHOD(Loop, "a handler runs on its own executor", "[asio]") {
  asio::io_context other;
  Outcome outcome;
  alice.async_send(to_bob, as_bytes("hello"), asio::bind_executor(other, into(outcome)));
  run();
  CHECK_FALSE(outcome);
  other.run();
  CHECK(outcome);
}

TEST_CASE_METHOD(Loop, "a peer that does not read holds up only its own sends", "[asio]") {
  // An unread message hides the `writable` events behind it.
  if (GENERATE(false, true)) bob.async_send(to_alice, as_bytes("unread"), asio::detached);
  flood();
  AsioEndpoint carol = open();
  Outcome at_carol;
  alice.async_send(Peer{carol.endpoint().address()}, as_bytes("hello"), asio::detached);
  carol.async_receive(into(at_carol));
  run_until([&] { return at_carol.has_value(); });
  CHECK(sent.size() < kFlood);

  asio::co_spawn(context, receive_flood(), asio::detached);
  run();

  CHECK(in_order == kFlood);
  CHECK(sent == std::vector<error_code>(kFlood));
}

TEST_CASE_METHOD(Loop, "a burst waits for room, and says how much of it was taken", "[asio]") {
  for (std::size_t i = 0; i < kFlood; ++i)
    texts.push_back(std::to_string(i) + std::string(1000, ' '));
  const auto burst = texts |
                     std::views::transform([](const auto& text) { return as_bytes(text); }) |
                     std::ranges::to<std::vector>();
  Outcome outcome;
  std::size_t taken = 0;
  const auto note = [&](error_code error, std::size_t count) {
    outcome = error;
    taken += count;
  };
  alice.async_send_burst(to_bob, burst, note);
  alice.cancel();
  run();
  CHECK(outcome.value() == kAborted);
  REQUIRE((taken > 0 && taken < kFlood));

  alice.async_send_burst(to_bob, std::span{burst}.subspan(taken), note);
  std::deque<std::string> arrived;
  std::function<void(error_code, ReceivedBurst)> collect = [&](error_code /*error*/,
                                                               const ReceivedBurst& received) {
    for (const Message& message : std::get<0>(received)) arrived.push_back(text_of(message));
    if (arrived.size() < kFlood) bob.async_receive_burst(std::ref(collect));
  };
  bob.async_receive_burst(std::ref(collect));
  run();

  CHECK(outcome.value() == error_code{});
  CHECK(taken == kFlood);
  CHECK((arrived == texts));
}

TEST_CASE_METHOD(Loop, "a send that waits can time out, or be cancelled", "[asio]") {
  flood();
  Outcome impatient;
  alice.async_send(to_bob, as_bytes("late"), {.timeout = 5ms}, into(impatient));
  run_until([&] { return impatient.has_value(); });
  CHECK(impatient.value() == Status::timed_out);

  alice.cancel();
  run();

  REQUIRE(sent.size() == kFlood);
  CHECK(sent.back() == kAborted);
  CHECK(std::ranges::is_partitioned(sent, [](error_code error) { return !error; }));
}

TEST_CASE_METHOD(Loop, "an idle receive sleeps, and cancelling it loses nothing", "[asio]") {
  Outcome first;
  Outcome second;
  bob.async_receive(into(first));
  bob.async_receive(into(second));
  run_until([&] { return second.has_value(); });
  CHECK(second.value() == asio::error::already_started);
  // A busy loop would always have a handler to run.
  for (int turns = 0; context.run_one_for(20ms) != 0;) REQUIRE(++turns < 10'000);

  REQUIRE(alice.endpoint().send(to_bob, as_bytes("kept")) == Status::ok);
  bob.cancel();
  std::string text;
  bob.async_receive([&](error_code /*error*/, const Received& got) { text = text_of(got); });
  run();

  CHECK(first.value() == kAborted);
  CHECK(text == "kept");
}

TEST_CASE_METHOD(Loop, "an endless chain of operations lets other work run", "[asio]") {
  bool other_ran = false;
  std::size_t links = 0;
  std::function<void(error_code)> chain = [&](error_code /*error*/) {
    if (links++ == 0) asio::post(context, [&] { other_ran = true; });
    if (!other_ran && links < 100'000) alice.async_send(Peer{}, Bytes{}, std::ref(chain));
  };
  alice.async_send(Peer{}, Bytes{}, std::ref(chain));
  run();
  CHECK(links < 1000);
}

TEST_CASE_METHOD(Loop, "a coroutine goes on at once, but not for long", "[asio]") {
  std::size_t links = 0;
  std::optional<std::size_t> at_handler;
  std::optional<std::size_t> at_other_work;
  run([&]() -> asio::awaitable<void> {
    error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    co_await alice.async_send(Peer{}, Bytes{}, token);
    alice.async_send(Peer{}, Bytes{}, [&](error_code /*error*/) { at_handler = links; });
    asio::post(context, [&] { at_other_work = links; });
    for (; links < 2000; ++links) co_await alice.async_send(Peer{}, Bytes{}, token);
  });
  CHECK(at_handler.value() == 128);
  CHECK(at_other_work.value() <= 512 + 128);
}

TEST_CASE_METHOD(Loop, "a coroutine that goes on at once is told of errors", "[asio]") {
  run([&]() -> asio::awaitable<void> {
    error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    co_await alice.async_send(to_bob, Bytes{}, token);
    co_await alice.async_send(Peer{}, Bytes{}, token);
    CHECK(error == Status::invalid_peer);
    co_await alice.async_send(to_bob, alice.endpoint().allocate(100), token);
    CHECK_FALSE(error);
    try {
      co_await alice.async_send(Peer{}, Bytes{}, asio::use_awaitable);
    } catch (const boost::system::system_error& thrown) {
      error = thrown.code();
    }
    CHECK(error == Status::invalid_peer);
    alice.async_close(0s, asio::detached);
    co_await alice.async_send(to_bob, Bytes{}, token);
    CHECK(error == Status::closed);
  });
}

TEST_CASE_METHOD(Loop, "a message that is there does not bend the rules of receiving", "[asio]") {
  for (const char* text : {"1", "2", "3", "4"})
    REQUIRE(alice.endpoint().send(to_bob, as_bytes(text)) == Status::ok);
  std::string heard;
  run([&]() -> asio::awaitable<void> {
    error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    heard += text_of(co_await bob.async_receive(token));
    bob.async_receive([&](error_code /*error*/, const Received& got) { heard += text_of(got); });
    co_await bob.async_receive(token);
    CHECK(error == asio::error::already_started);
    while (heard.size() < 2) co_await bob.async_send(Peer{}, Bytes{}, token);
    heard += text_of(co_await bob.async_receive(token));
    CHECK_FALSE(error);
    bob.async_close(0s, asio::detached);
    co_await bob.async_receive(token);
    CHECK(error == Status::closed);
  });
  CHECK(heard == "123");
}

TEST_CASE_METHOD(Loop, "a coroutine's sends wait for room, and overtake none", "[asio]") {
  for (std::size_t i = 0; i < kFlood; ++i)
    texts.push_back(std::to_string(i) + std::string(1000, ' '));
  Outcome heard;
  alice.async_receive(into(heard));
  asio::co_spawn(context, receive_flood(), asio::detached);
  run([&]() -> asio::awaitable<void> {
    for (std::size_t i = 0; i < kFlood; ++i) {
      if (i % 3 == 0) {
        alice.async_send(to_bob, as_bytes(texts[i]), asio::detached);
      } else {
        co_await alice.async_send(to_bob, as_bytes(texts[i]), asio::use_awaitable);
      }
    }
  });
  run_until([&] { return in_order == kFlood; });
  alice.cancel();
  run();
  // No `writable` event got out.
  CHECK(heard.value() == kAborted);
}

TEST_CASE_METHOD(Loop, "a daemon's end is one event, and then all is closed", "[asio]") {
  const Scratch scratch;
  const std::string socket = scratch / "socket";
  std::optional<Process> daemon;
  daemon.emplace(Command{POLLUXD, "--no-pci", "--", "--socket", socket}).await("ready at");
  Node attached = Node::attach(socket);
  alice = {context.get_executor(), attached.open(kStrict)};
  bob = {context.get_executor(), attached.open(kStrict)};
  to_bob = Peer{bob.endpoint().address()};
  flood();
  context.run_for(20ms);
  REQUIRE(sent.size() < kFlood);

  daemon.reset();

  SECTION("while a receive waits") {}
  SECTION("while only sends wait") { run(); }
  run([&]() -> asio::awaitable<void> {
    const Event event = std::get<Event>(co_await alice.async_receive(asio::use_awaitable));
    CHECK(event.kind == Event::Kind::detached);
    CHECK(event.cause == Cause::daemon_lost);
    error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    co_await alice.async_receive(token);
    CHECK(error == Status::closed);
    co_await alice.async_send(to_bob, Bytes{}, token);
    CHECK(error == Status::closed);
    co_await alice.async_close(token);
    CHECK(error == Status::outcome_unknown);
  });
  run();
  REQUIRE(sent.size() == kFlood);
  CHECK(sent.back() == Status::closed);
}

TEST_CASE_METHOD(Loop, "a failure arrives as an event, or else as the result of close", "[asio]") {
  AsioEndpoint picky = open({.max_message = kSmallestLimit});
  const std::string large(2 * kSmallestLimit, 'x');
  alice.async_send(Peer{picky.endpoint().address()}, as_bytes(large), {.tag = 7}, asio::detached);
  const bool listens = GENERATE(true, false);
  if (listens) {
    Event event;
    alice.async_receive(
        [&](error_code /*error*/, const Received& got) { event = std::get<Event>(got); });
    run();
    CHECK(event.cause == Cause::too_large);
    CHECK(event.tag == 7);
  }
  Outcome closed;
  alice.async_close(into(closed));
  run();
  CHECK(closed.value() == (listens ? Status::ok : Status::not_sent));
}

TEST_CASE_METHOD(Loop, "a close drains without blocking the context", "[asio]") {
  flood();
  Outcome received;
  Outcome closed;
  alice.async_receive(into(received));
  alice.async_close(into(closed));
  asio::co_spawn(context, receive_flood(), asio::detached);

  run();

  CHECK(received.value() == Status::closed);
  CHECK(closed.value() == error_code{});
  CHECK(in_order == kFlood);
}

TEST_CASE_METHOD(Loop, "a close that runs out of time says so", "[asio]") {
  flood();
  Outcome closed;
  alice.async_close(10ms, into(closed));
  run();
  CHECK(sent.back() == Status::timed_out);
  CHECK((closed.value() == Status::not_sent || closed.value() == Status::outcome_unknown));
}

TEST_CASE_METHOD(Loop, "destroying an endpoint aborts what is pending", "[asio]") {
  std::optional carol = open();
  Outcome received;
  carol->async_receive(into(received));
  SECTION("before the context has run") { carol.reset(); }
  SECTION("while it sleeps") {
    context.run_for(5ms);
    carol.reset();
  }
  SECTION("in one of its handlers") {
    carol->async_send(to_bob, Bytes{}, [&](error_code /*error*/) { carol.reset(); });
  }
  run();
  CHECK(received.value() == kAborted);
}

TEST_CASE("destroying the context frees a handler that owns its endpoint", "[asio]") {
  std::weak_ptr<AsioEndpoint> watched;
  {
    asio::io_context context;
    const auto owned = std::make_shared<AsioEndpoint>(context.get_executor(), node().open());
    watched = owned;
    owned->async_receive(
        [owned](error_code /*error*/, const Received& /*got*/) { FAIL("it ran"); });
    if (GENERATE(false, true)) context.run_for(5ms);
  }
  CHECK(watched.expired());
}

TEST_CASE_METHOD(Loop, "a handler's exception leaves run(), and the rest goes on", "[asio]") {
  Outcome second;
  alice.async_send(to_bob, Bytes{}, [](error_code /*error*/) { throw Error{"thrown"}; });
  alice.async_send(to_bob, Bytes{}, into(second));
  CHECK_THROWS_WITH(context.run(), "thrown");
  run();
  CHECK(second);
}

}  // namespace pollux::test
