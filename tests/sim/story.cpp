#include "tests/sim/story.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace pollux::sim {
namespace {

constexpr std::size_t kNumberBytes = sizeof(std::uint32_t);

bool is_ending(const Event& event) {
  return event.kind == Event::Kind::completed || event.kind == Event::Kind::failed;
}

EndpointOptions on_port(EndpointOptions options) {
  options.port = kPort;
  return options;
}

}  // namespace

std::string numbered(Number number, std::size_t size) {
  std::string message(size, '\0');
  auto word = static_cast<std::uint32_t>(number);
  for (std::size_t at = 0; at < size; at += kNumberBytes) {
    std::memcpy(&message[at], &word, std::min(kNumberBytes, size - at));
    word = word * 1664525U + 1013904223U;
  }
  return message;
}

Number number_of(std::string_view message) {
  std::uint32_t number = 0;
  if (message.size() >= kNumberBytes) std::memcpy(&number, message.data(), kNumberBytes);
  return message == numbered(number, message.size()) ? number : 0;
}

Numbers one_to(Number last) {
  Numbers numbers(last);
  std::ranges::iota(numbers, 1);
  return numbers;
}

Numbers sorted(Numbers numbers) {
  std::ranges::sort(numbers);
  return numbers;
}

Numbers distinct(Numbers numbers) {
  numbers = sorted(std::move(numbers));
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  return numbers;
}

Number fill(Sender& sender, const Peer& peer, std::size_t size, Number first) {
  for (Number number = first;; ++number) {
    const Status status = sender.try_send(peer, as_bytes(numbered(number, size)), {.tag = number});
    if (status != Status::ok) {
      CHECK(status == Status::would_block);
      return number - first;
    }
  }
}

Actor::Actor(Host& home, const EndpointOptions& options)
    : host{home},
      endpoint{home.open(options)},
      address_{endpoint.address()},
      application_{home, [this] { step(); }} {}

void Actor::post(const Peer& to, std::string message, const SendOptions& options) {
  Backlog& backlog = backlogs_[to];
  backlog.messages.push_back({std::move(message), options});
  send(to, backlog);
}

void Actor::post_batch(const Peer& to, const Batch& batch) {
  for (Number posted = 0; posted < batch.count; ++posted) {
    ++last_number_;
    post(to, numbered(last_number_, batch.size),
         {.tag = last_number_, .notify = batch.notify, .confirm = batch.confirm});
  }
}

Numbers Actor::numbers() const {
  Numbers numbers;
  for (const std::string& message : received) numbers.push_back(number_of(message));
  return numbers;
}

std::vector<Event> Actor::events_of(Event::Kind kind) const {
  std::vector<Event> found;
  for (const Event& event : events) {
    if (event.kind == kind) found.push_back(event);
  }
  return found;
}

Numbers Actor::ended() const {
  Numbers tags;
  for (const Event& event : events) {
    if (is_ending(event)) tags.push_back(event.tag);
  }
  return tags;
}

Numbers Actor::ended(Status status) const {
  Numbers tags;
  for (const Event& event : events) {
    if (is_ending(event) && event.status == status) tags.push_back(event.tag);
  }
  return tags;
}

void Actor::await_messages(std::size_t count, Duration limit) const {
  static_cast<void>(host.world().run_until([&] { return received.size() >= count; }, limit));
  REQUIRE(received.size() >= count);
}

void Actor::await_endings(std::size_t count, Duration limit) const {
  static_cast<void>(host.world().run_until([&] { return endings_ >= count; }, limit));
  REQUIRE(endings_ >= count);
}

Event Actor::await_event(Event::Kind kind, Duration limit) {
  std::size_t next = 0;
  const auto found = [&] {
    while (next < events.size() && events[next].kind != kind) ++next;
    return next < events.size();
  };
  REQUIRE(host.world().run_until(found, limit));
  return events[next];
}

Status Actor::close(Duration timeout) {
  backlogs_.clear();
  reading = false;
  return endpoint.close([this](const Message& message) { take(message); },
                        [this](const Event& event) { take(event); }, timeout);
}

void Actor::step() {
  while (reading && endpoint.poll([this](const Message& message) { take(message); },
                                  [this](const Event& event) { take(event); }) > 0) {
  }
  for (auto next = backlogs_.begin(); next != backlogs_.end();) {
    send(next->first, next->second);
    next = next->second.messages.empty() ? backlogs_.erase(next) : std::next(next);
  }
  endpoint.flush();
}

void Actor::send(const Peer& to, Backlog& backlog) {
  // One that reads does not try again before `writable`, so every story depends on that event.
  for (; !backlog.messages.empty() && !backlog.awaits_writable; backlog.messages.pop_front()) {
    const Posted& posted = backlog.messages.front();
    const Status status = endpoint.try_send(to, as_bytes(posted.message), posted.options);
    if (status == Status::ok) continue;
    if (status != Status::would_block && status != Status::peer_failed) FAIL(to_string(status));
    backlog.awaits_writable = reading && status == Status::would_block;
    return;
  }
}

void Actor::take(const Message& message) {
  received.emplace_back(as_text(message.bytes()));
  senders.push_back(message.peer());
  if (on_message) on_message(message);
}

void Actor::take(const Event& event) {
  events.push_back(event);
  if (is_ending(event)) ++endings_;
  if (const auto backlog = backlogs_.find(event.peer);
      event.kind == Event::Kind::writable && backlog != backlogs_.end()) {
    backlog->second.awaits_writable = false;
  }
  if (on_event) on_event(event);
}

void check_endings_are_true(const Actor& sender, const Numbers& delivered) {
  const Numbers arrived = sorted(delivered);
  const auto has_arrived = [&](Number number) {
    return std::ranges::binary_search(arrived, number);
  };
  Numbers completed_but_missing = sender.ended(Status::ok);
  std::erase_if(completed_but_missing, has_arrived);
  CAPTURE(completed_but_missing);
  CHECK(completed_but_missing.empty());
  Numbers unsent_but_delivered = sender.ended(Status::not_sent);
  std::erase_if(unsent_but_delivered, std::not_fn(has_arrived));
  CAPTURE(unsent_but_delivered);
  CHECK(unsent_but_delivered.empty());
}

Story::Story(const WorldOptions& options)
    : World{options},
      seed_{Catch::MessageBuilder{"INFO", CATCH_INTERNAL_LINEINFO, Catch::ResultWas::Info}
            << "seed " << static_cast<std::uint64_t>(options.seed)} {}

Pair::Pair(const PairOptions& options)
    : Story{options.world},
      alice{add_host(options.host), on_port(options.alice)},
      bob{add_host(options.host), on_port(options.bob)} {}

void Pair::introduce() {
  alice.post(bob.peer(), "hello");
  bob.await_messages(1);
  run_for(10ms);
  bob.received.clear();
  bob.senders.clear();
}

}  // namespace pollux::sim
