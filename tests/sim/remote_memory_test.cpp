#include <array>
#include <deque>

#include <pollux/error.hpp>

#include "tests/sim/bulk_story.hpp"

namespace pollux::sim {
namespace {

using Kind = Event::Kind;

constexpr SendOptions kSecond{.tag = 2, .notify = true};
constexpr SendOptions kThird{.tag = 3, .notify = true};

std::string zeros(std::size_t size) { return std::string(size, '\0'); }

void check_refused(Actor& actor, Number tag, Cause cause) {
  const Event ending = ending_of(actor, tag, 1ms);
  CHECK(ending.status == Status::not_sent);
  CHECK(ending.cause == cause);
}

TEST_CASE("put and get move any number of bytes without the target's application", "[remote]") {
  const Mode mode = GENERATE(Mode::ordered, Mode::unordered, Mode::at_least_once, Mode::unreliable);
  Pair net{{.alice = {.mode = mode}, .bob = {.mode = mode}}};
  net.faults().set_rates(kFaultMix);
  net.bob.reading = false;
  const Backing backing = GENERATE(Backing::own, Backing::buffer);
  Number tag = 0;
  for (const std::size_t size : {0U, 1U, 1409U, 1410U, 1411U, 2862U, 2863U, 300'000U}) {
    CAPTURE(size);
    const std::string text = numbered(size + 1, size);
    Memory target{net.bob, zeros(2 * size + 6), kAllRights, backing};
    Memory source{net.alice, text, Rights::none, backing};
    Memory sink{net.alice, zeros(2 * size + 2), Rights::none, backing};

    REQUIRE(net.alice.endpoint.put(target.at(3), as_bytes(text)) == Status::ok);
    REQUIRE(net.alice.endpoint.put(target.at(3 + size), source->slice()) == Status::ok);
    REQUIRE(net.alice.endpoint.get(target.at(3), sink->slice(1, 2 * size), {.tag = ++tag}) ==
            Status::ok);

    CHECK(ending_of(net.alice, tag).status == Status::ok);
    CHECK(same(target.text(), zeros(3) + text + text + zeros(3)));
    CHECK(same(sink.text(), zeros(1) + text + text + zeros(1)));
  }
  CHECK(net.alice.ended() == one_to(tag));
  CHECK(net.bob.endpoint.wait({}) == Status::timed_out);
}

TEST_CASE("put and get copy each byte once, where it lands", "[remote]") {
  Pair net;
  Memory target{net.bob, zeros(kMiB), kAllRights};
  Memory local{net.alice, numbered(1, kMiB)};

  REQUIRE(net.alice.endpoint.put(target.at(0), local->slice(), kFirst) == Status::ok);
  CHECK(ending_of(net.alice, 1).status == Status::ok);
  CHECK(copied_by(net.alice) == 0);
  CHECK(copied_by(net.bob) == kMiB);
  REQUIRE(net.alice.endpoint.get(target.at(0), local->slice(), kSecond) == Status::ok);
  CHECK(ending_of(net.alice, 2).status == Status::ok);
  CHECK(copied_by(net.alice) == kMiB);
  CHECK(copied_by(net.bob) == kMiB);
}

TEST_CASE("a notice comes when the bytes are there, in its place among messages", "[remote]") {
  Pair net;
  net.faults().set_rates(kFaultMix);
  const std::string text = numbered(1, GENERATE(0U, 100U, 100'000U));
  Memory target{net.bob, zeros(text.size() + 8), Rights::write};
  net.bob.on_event = [&](const Event& /*event*/) {
    CHECK(same(target.text().substr(8), text));
    CHECK(net.bob.received.size() == 1);
  };
  net.alice.post(net.bob.peer(), "before");
  REQUIRE(net.alice.endpoint.put(target.at(8), as_bytes(text), {.tag = 7, .notice = true}) ==
          Status::ok);
  net.alice.post(net.bob.peer(), "after");
  net.bob.await_messages(2);

  REQUIRE(net.bob.events.size() == 1);
  const Event& notice = net.bob.events[0];
  CHECK(notice.kind == Kind::written);
  CHECK(notice.peer == net.bob.senders[0]);
  CHECK(notice.tag == 7);
  CHECK(notice.key == target->key());
  CHECK(notice.offset == 8);
  CHECK(notice.size == text.size());
}

TEST_CASE("a put with a notice is confirmed when that has been read", "[remote]") {
  Pair net;
  Memory target{net.bob, zeros(8), Rights::write};
  net.bob.reading = false;
  const SendOptions options{.tag = 1, .confirm = true, .notice = true};
  REQUIRE(net.alice.endpoint.put(target.at(0), as_bytes("bytes"), options) == Status::ok);
  net.run_for(2 * kPeerTimeout);
  CHECK(net.alice.events.empty());

  net.bob.reading = true;
  CHECK(ending_of(net.alice, 1, 1ms).status == Status::ok);
}

TEST_CASE("each fetch_add runs once, whatever befalls its frames", "[remote]") {
  constexpr Number kEach = 500;
  Story net;
  net.faults().set_rates(kFaultMix);
  Actor bob{net.add_host()};
  Memory counter{bob, zeros(64), Rights::atomic, Backing::buffer};
  std::deque<Actor> clients;
  for (const Mode mode : {Mode::ordered, Mode::unordered, Mode::at_least_once, Mode::unreliable}) {
    clients.emplace_back(net.add_host(), EndpointOptions{.mode = mode});
  }
  clients.emplace_back(bob.host, EndpointOptions{});
  for (Number tag = 1; tag <= kEach; ++tag) {
    for (Actor& client : clients) {
      REQUIRE(client.endpoint.try_fetch_add(counter.at(8), 1, {.tag = tag}) == Status::ok);
    }
    net.run_for(5us);
    if (tag % 100 != 0) continue;
    for (const Actor& client : clients) client.await_endings(tag);
  }

  Numbers values;
  for (const Actor& client : clients) {
    CHECK(client.ended(Status::ok) == one_to(kEach));
    for (const Event& event : client.events) values.push_back(event.value + 1);
  }
  CHECK(sorted(values) == one_to(clients.size() * kEach));
  CHECK(load<std::uint64_t>(&counter->bytes()[8]) == clients.size() * kEach);
}

TEST_CASE("a wrong key, range or right fails by name and touches nothing", "[remote]") {
  Pair net;
  Actor neighbour{net.bob.host, {}};
  const std::size_t size = GENERATE(8U, 100'000U);
  const std::string theirs = numbered(1, 2 * size);
  const std::string ours = numbered(2, size);
  Memory open{net.bob, theirs, kAllRights};
  Memory unreadable{net.bob, theirs, Rights::write | Rights::atomic};
  Memory unwritable{net.bob, theirs, Rights::read | Rights::atomic};
  Memory plain{net.bob, theirs, Rights::read | Rights::write};
  Memory elsewhere{neighbour, theirs, kAllRights};
  Memory closed{net.bob, theirs, kAllRights};
  const Remote gone = closed.at(0);
  closed.close_and_reuse();
  Memory local{net.alice, ours};
  Endpoint& endpoint = net.alice.endpoint;
  Number tag = 0;
  const auto check_all = [&](const Remote& put, const Remote& get, const Remote& add, Cause cause) {
    CAPTURE(tag);
    REQUIRE(endpoint.put(put, local->slice(), {.tag = ++tag, .notice = true}) == Status::ok);
    check_refused(net.alice, tag, cause);
    REQUIRE(endpoint.get(get, local->slice(), {.tag = ++tag}) == Status::ok);
    check_refused(net.alice, tag, cause);
    REQUIRE(endpoint.fetch_add(add, 1, {.tag = ++tag}) == Status::ok);
    check_refused(net.alice, tag, cause);
  };

  const auto flipped = RegionKey{static_cast<std::uint64_t>(open->key()) ^ (1ULL << 63U)};
  for (const RegionKey key : {RegionKey::none, flipped, gone.key, elsewhere->key()}) {
    const Remote at{net.bob.peer(), key};
    check_all(at, at, at, Cause::wrong_key);
  }
  check_all(open.at(size + 1), open.at(size + 1), open.at(2 * size), Cause::out_of_range);
  for (const std::uint64_t offset : {2 * size + 8, -size, -std::size_t{8}, std::size_t{1} << 32U}) {
    check_all(open.at(offset), open.at(offset), open.at(offset), Cause::out_of_range);
  }
  check_all(unwritable.at(0), unreadable.at(0), plain.at(0), Cause::no_right);
  for (const std::uint64_t offset : {1U, 4U}) {
    REQUIRE(endpoint.fetch_add(open.at(offset), 1, {.tag = ++tag}) == Status::ok);
    check_refused(net.alice, tag, Cause::misaligned);
  }
  REQUIRE(endpoint.put(open.at(2 * size + 1), Bytes{}, {.tag = ++tag}) == Status::ok);
  check_refused(net.alice, tag, Cause::out_of_range);

  for (const Memory* memory : {&open, &unreadable, &unwritable, &plain, &elsewhere}) {
    CHECK(same(memory->text(), theirs));
  }
  CHECK(closed.is_untouched_since());
  CHECK(same(local.text(), ours));
  CHECK(net.bob.events.empty());
  CHECK_THROWS_AS(local->slice(1, size), UsageError);
  CHECK_THROWS_AS(local->slice(2, SIZE_MAX), UsageError);
}

TEST_CASE("a refusal fails only its own operation", "[remote]") {
  Pair net;
  Memory target{net.bob, zeros(2), Rights::write};
  REQUIRE(net.alice.endpoint.put(target.at(0), as_bytes("a"), kFirst) == Status::ok);
  REQUIRE(net.alice.endpoint.put(target.at(2), as_bytes("b"), kSecond) == Status::ok);
  REQUIRE(net.alice.endpoint.put(target.at(1), as_bytes("c"), kThird) == Status::ok);
  net.alice.await_endings(3);

  CHECK(net.alice.ended(Status::ok) == Numbers{1, 3});
  CHECK(target.text() == "ac");
}

TEST_CASE("a region that closes while it is written is left alone from then on", "[remote]") {
  Pair net;
  const bool gets = GENERATE(false, true);
  Actor& written = gets ? net.alice : net.bob;
  Memory source{gets ? net.bob : net.alice, numbered(1, kMiB), Rights::read};
  Memory sink{written, zeros(kMiB), Rights::write, GENERATE(Backing::own, Backing::buffer)};
  LateFrames late{net};
  REQUIRE((gets ? net.alice.endpoint.get(source.at(0), sink->slice(), kFirst)
                : net.alice.endpoint.put(sink.at(0), source->slice(),
                                         {.tag = 1, .notice = true})) == Status::ok);
  await_bytes(written.host, kMiB / 2);
  sink.close_and_reuse();
  late.release();

  const Event ending = ending_of(net.alice, 1);
  CHECK(ending.status == Status::outcome_unknown);
  CHECK(ending.cause == Cause::region_closed);
  CHECK(sink.is_untouched_since());
  CHECK(net.bob.events.empty());
  net.introduce();
}

TEST_CASE("a region that closes while it is read still gives its bytes", "[remote]") {
  Pair net{{.host = {.nic = {.trusted = true, .reach = Reach::mapped}}}};
  const bool gets = GENERATE(false, true);
  Actor& written = gets ? net.alice : net.bob;
  const std::string text = numbered(1, kMiB);
  Memory source{gets ? net.bob : net.alice, "head" + text, Rights::read,
                GENERATE(Backing::own, Backing::buffer)};
  Memory sink{written, zeros(kMiB), Rights::write};
  LateFrames late{net};
  REQUIRE((gets
               ? net.alice.endpoint.get(source.at(4), sink->slice(), kFirst)
               : net.alice.endpoint.put(sink.at(0), source->slice(4, kMiB), kFirst)) == Status::ok);
  await_bytes(written.host, kMiB / 2);
  source.close_and_reuse();

  CHECK(ending_of(net.alice, 1).status == Status::ok);
  CHECK(same(sink.text(), text));
  std::ranges::fill(sink->bytes(), std::byte{});
  late.release();
  CHECK(same(sink.text(), zeros(kMiB)));
}

TEST_CASE("an operation on a slice of a closed region fails by name", "[remote]") {
  Pair net;
  Memory target{net.bob, numbered(1, kLarge), kAllRights};
  Memory local{net.alice, zeros(kLarge)};
  const Slice slice = local->slice();
  local.close_and_reuse();

  REQUIRE(net.alice.endpoint.get(target.at(0), slice, kFirst) == Status::ok);
  REQUIRE(net.alice.endpoint.put(target.at(0), slice, kSecond) == Status::ok);
  check_refused(net.alice, 1, Cause::region_closed);
  check_refused(net.alice, 2, Cause::region_closed);
  CHECK(local.is_untouched_since());
  CHECK(number_of(target.text()) == 1);
}

TEST_CASE("the target's death ends operations, and nothing lands afterwards", "[remote]") {
  Pair net;
  const bool gets = GENERATE(false, true);
  Memory target{net.bob, numbered(1, kMiB), kAllRights};
  Memory local{net.alice, zeros(kMiB)};
  LateFrames late{net};
  REQUIRE(net.alice.endpoint.fetch_add(target.at(0), 0, kFirst) == Status::ok);
  REQUIRE((gets ? net.alice.endpoint.get(target.at(0), local->slice(), kSecond)
                : net.alice.endpoint.put(target.at(0), local->slice(), kSecond)) == Status::ok);
  await_bytes(gets ? net.alice.host : net.bob.host, kMiB / 2);
  const bool restarts = GENERATE(false, true);
  restarts ? net.bob.host.restart() : net.bob.host.kill();

  const Event ending = ending_of(net.alice, 2);
  CHECK(ending.status == Status::outcome_unknown);
  CHECK(ending.cause == (restarts ? Cause::peer_closed : Cause::peer_silent));
  CHECK(net.alice.ended() == one_to(2));
  std::ranges::fill(local->bytes(), std::byte{});
  late.release();
  CHECK(same(local.text(), zeros(kMiB)));
}

TEST_CASE("a requester's death leaves nothing behind, and is not the target's concern",
          "[remote]") {
  Pair net;
  const bool gets = GENERATE(false, true);
  Memory target{net.bob, zeros(kMiB), kAllRights};
  Memory local{net.alice, numbered(1, kMiB)};
  LateFrames late{net};
  REQUIRE((gets ? net.alice.endpoint.get(target.at(0), local->slice())
                : net.alice.endpoint.put(target.at(0), local->slice(), {.notice = true})) ==
          Status::ok);
  await_bytes(gets ? net.alice.host : net.bob.host, kMiB / 2);
  net.alice.host.kill();
  net.run_for(2 * kPeerTimeout);
  const std::uint64_t copied = copied_by(net.bob);
  late.release();
  target.close_and_reuse();

  CHECK(copied_by(net.bob) == copied);
  CHECK(net.bob.events.empty());
  CHECK(net.bob.endpoint.close({}) == Status::ok);
}

TEST_CASE("close drains operations", "[remote]") {
  Pair net{{.host = {.progress = GENERATE(Progress::dedicated, Progress::inlined)}}};
  net.faults().set_rates(kFaultMix);
  Memory target{net.bob, zeros(kLarge + 8), kAllRights};
  Memory sink{net.alice, zeros(kLarge)};
  REQUIRE(net.alice.endpoint.put(target.at(8), as_bytes(numbered(1, kLarge))) == Status::ok);
  REQUIRE(net.alice.endpoint.get(target.at(8), sink->slice()) == Status::ok);
  REQUIRE(net.alice.endpoint.fetch_add(target.at(0), 5) == Status::ok);
  net.alice.reading = false;

  CHECK((GENERATE(false, true) ? net.alice.close() : net.alice.endpoint.close()) == Status::ok);
  CHECK(net.alice.events_of(Kind::failed).empty());
  CHECK(number_of(sink.text()) == 1);
  CHECK(load<std::uint64_t>(target->bytes().data()) == 5);
}

TEST_CASE("a target that closes still answers what it has done", "[remote]") {
  Pair net{{.host = {.progress = GENERATE(Progress::dedicated, Progress::inlined)}}};
  Memory target{net.bob, numbered(1, kLarge), kAllRights};
  Memory sink{net.alice, zeros(kLarge)};
  REQUIRE(net.alice.endpoint.get(target.at(0), sink->slice(), kFirst) == Status::ok);
  REQUIRE(net.alice.endpoint.put(target.at(0), Bytes{},
                                 {.tag = 2, .notify = true, .notice = true}) == Status::ok);
  net.bob.await_event(Kind::written);
  net.bob.reading = false;
  CHECK((GENERATE(false, true) ? net.bob.close() : net.bob.endpoint.close()) == Status::ok);

  net.alice.await_endings(2);
  CHECK(net.alice.ended(Status::ok) == one_to(2));
  CHECK(number_of(sink.text()) == 1);
}

TEST_CASE("a stream of operations does not keep their target from closing", "[remote]") {
  Pair net;
  Memory counter{net.bob, zeros(64), Rights::atomic};
  const auto add = [&] { static_cast<void>(net.alice.endpoint.try_fetch_add(counter.at(0), 1)); };
  net.alice.on_event = [&](const Event& event) {
    if (event.kind == Kind::completed) add();
  };
  for (int count = 0; count < 8; ++count) add();
  net.run_for(1ms);
  const Instant start = net.now();
  CHECK(net.bob.close() == Status::ok);
  CHECK(net.now() - start < 1ms);

  net.run_for(1ms);
  CHECK(net.alice.ended(Status::ok).size() == load<std::uint64_t>(counter->bytes().data()));
}

}  // namespace
}  // namespace pollux::sim
