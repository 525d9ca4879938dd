#include "run.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <utility>

#include "interrupt.hpp"
#include "options.hpp"

namespace pollux::perf {
namespace {

using namespace std::chrono_literals;

/// Long enough to open the flows, grow their windows and fill the caches.
constexpr auto kWarmUp = 50ms;
/// For the round trips of a multicast.
constexpr auto kTiming = 100ms;
constexpr auto kLongestEchoTimeout = 32ms;
/// The longest that a live server may hold everything up, beyond the test's own `patience`.
constexpr auto kStallTimeout = 20s;
/// If the last note is lost for longer, the server's watch ends the test instead.
constexpr auto kFarewellTimeout = 200ms;
/// How long a signal leaves for what is in flight, so that there can still be a result.
constexpr auto kInterruptGrace = 1s;

std::string name_of(const Peer& server) { return to_string(server.address()); }

}  // namespace

Run::Run(const Route& route, const Plan& plan, const Limit& limit)
    : route_{route}, plan_{plan}, control_{route.node->open(control::options_at(route.from))} {
  check_plan(plan, route.servers.size());
  for (const std::string& server : route.servers) {
    servers_.push_back({control_.peer(server, kDefaultPort)});
  }
  if (plan_.test == Test::fetch_add) plan_.size = kCounterSize;
  open();
  if (plan_.test == Test::multicast) {
    if (plan_.size <= kHugeSize) static_cast<void>(time_completions(limit.count));
    completion_times_ = time_completions(limit.count);
  }
  if (plan_.size <= kHugeSize) {
    warm_up(limit.count);
  } else if (!is_remote(plan_)) {
    lanes_.front()->prepare(1);
  }
  start(limit);
  measuring_ = true;
}

void Run::open() {
  const std::uint32_t test_id = std::random_device{}();
  for (std::size_t index = 0; index < plan_.endpoints; ++index) {
    lanes_.push_back(std::make_unique<Lane>(*route_.node, route_.from, plan_, index, test_id));
  }
  // One after another, so that their places in a tree are those on the command line.
  for (std::size_t opened = 0; Partner& server : servers_) {
    tell(server, control::Open{plan_, test_id});
    // In a test of unreliable messages, nothing else would notice the server's death.
    if (control_.watch(server.peer) != Status::ok) throw Error{"cannot watch the server"};
    const auto doors = await_answer<control::Opened>(server).lanes;
    if (doors.size() != lanes_.size()) throw Error{"the server opened the wrong number of ports"};
    for (std::size_t i = 0; i < doors.size(); ++i) {
      lanes_[i]->aim_at({server.peer.address().host, doors[i].port}, doors[i].key);
    }
    server.opened = true;
    if (plan_.test == Test::multicast) await_members(++opened);
  }
}

void Run::await_members(std::size_t servers) {
  for (const Stopwatch watch; const auto& lane : lanes_) {
    for (; lane->members() <= servers; listen()) {
      if (watch.elapsed() > kStallTimeout) throw Error{"a server is alive, but does not join"};
      if (route_.local_server != nullptr) route_.local_server->serve(1);
      lane->collect_completions();
    }
  }
}

std::optional<Percentiles> Run::time_completions(std::uint64_t count) {
  start(Load::make_timed(lanes_, route_.local_server, count), kTiming);
  while (advance()) {
  }
  load_->stop_sending();
  await_completions();
  const Result result = stop();
  check_promise(result);
  return result.round_trip;
}

void Run::await_completions() {
  const auto busy = [](const auto& lane) { return lane->in_flight() != 0; };
  while (std::ranges::any_of(lanes_, busy)) advance();
}

void Run::warm_up(std::uint64_t count) {
  start({kWarmUp, std::max<std::uint64_t>(count, plan_.endpoints)});
  while (advance()) {
  }
  check_promise(stop());
}

void Run::start(const Limit& limit) {
  start(Load::make(plan_, lanes_, route_.local_server, limit.count), limit.duration);
}

void Run::start(std::unique_ptr<Load> load, Seconds duration) {
  load_ = std::move(load);
  duration_ = duration;
  sent_at_start_ = sent_in_all();
  meter_at_start_ = read_meter();
  watch_ = {};
}

bool Run::advance() {
  const Seconds slice = std::min<Seconds>(kControlPeriod, duration_ - elapsed());
  const auto end = Clock::now() + std::chrono::ceil<Clock::duration>(slice);
  while (run_slice() < end && load_->sending()) {
  }
  listen();

  if (const std::uint64_t now = activity(); now != std::exchange(last_activity_, now)) {
    since_activity_ = {};
  } else if (since_activity_.elapsed() > patience(plan_) + kStallTimeout) {
    throw Error{
        fmt::format("the test has stalled: the server is alive, but no whole message has "
                    "arrived for {:.0f} s",
                    since_activity_.elapsed().count())};
  }
  return load_->sending() && elapsed() < duration_;
}

Result Run::finish() {
  const Result result = stop();
  for (const Partner& server : servers_) tell(server, control::Close{});
  if (route_.local_server != nullptr) {
    // It runs only when called, and would report a client that had left first as a failure.
    for (const Stopwatch watch;
         route_.local_server->busy() && watch.elapsed() < kFarewellTimeout;) {
      control_.poll([](const Message& /*message*/) {}, [](const Event& /*event*/) {});
      route_.local_server->listen();
    }
  }
  static_cast<void>(control_.close(kFarewellTimeout));
  return result;
}

Result Run::stop() {
  load_->stop_sending();
  Result result{.plan = plan_, .sent = sent().messages, .servers = servers_.size()};
  if (!is_one_way(plan_)) result.elapsed = await_answers();
  const std::uint64_t activity_before_count = activity();

  const Tally counted = count_at_servers(result);
  if (is_one_way(plan_)) {
    result.tally = counted;
    if (plan_.test == Test::multicast && plan_.own_messages) {
      await_answers();
      result.tally.merge(settle_answers());
    }
  } else {
    // A server that was kept from running has caught up by now, and its echoes are late, not lost.
    run_slice();
    if (activity() != activity_before_count) result.elapsed = await_answers();
    result.tally = settle_answers();
  }
  result.round_trip = round_trip();
  if (plan_.test == Test::put && plan_.verify && result.tally.keeps_promise_of(Mode::ordered)) {
    // All completed, and only the server has seen what they wrote.
    result.tally = counted;
  }
  if (is_remote(plan_)) result.tally.reordered = 0;
  result.client_peak_memory = peak_memory();
  result.cost += read_meter().since(meter_at_start_);
  return result;
}

Tally Run::count_at_servers(Result& result) {
  control::Count count{.last = measuring_};
  for (const auto& lane : lanes_) count.sent.push_back(lane->sent());
  Seconds last_arrival = elapsed();
  // A server sees only whole messages, and so cannot tell a slow one from one that is lost.
  if (is_one_way(plan_) && lanes_.front()->large()) await_completions();
  for (const Partner& server : servers_) tell(server, count);

  std::optional<Tally> tally;
  for (Partner& server : servers_) {
    const auto counted = await_answer<control::Counted>(server);
    if (tally) {
      tally->merge(counted.tally);
    } else {
      tally = counted.tally;
    }
    last_arrival = std::max(last_arrival, server.answered_at - Seconds{counted.silent_seconds});
    result.server_peak_memory = std::max(result.server_peak_memory, counted.peak_memory);
    if (route_.local_server == nullptr) result.cost += counted.cost;
  }
  if (is_one_way(plan_)) result.elapsed = last_arrival;
  return tally.value();
}

Tally Run::settle_answers() noexcept {
  Tally tally;
  for (const auto& lane : lanes_) tally += lane->settle_answers();
  return tally;
}

Seconds Run::await_answers() {
  const auto awaits = [](const auto& lane) { return lane->awaits_answers(); };
  // A large one may be arriving all the while, and gets as long as it would have in mid-test.
  const Seconds longest = patience(plan_) + (lanes_.front()->large() ? kStallTimeout : 0s);
  Stopwatch silence;
  Stopwatch since_listening;
  while (std::ranges::any_of(lanes_, awaits) && silence.elapsed() < longest) {
    const std::uint64_t before = activity();
    run_slice();
    if (activity() != before) silence = {};
    if (since_listening.elapsed() > kControlPeriod) {
      listen();
      since_listening = {};
    }
  }
  const Seconds since_last = silence.elapsed();
  return elapsed() - since_last;
}

Clock::time_point Run::run_slice() {
  load_->run(turns_per_slice(plan_));
  const auto now = Clock::now();
  if (route_.local_server != nullptr) route_.local_server->review(now);
  if (may_lose(plan_) && now >= next_retirement_) retire_overdue(now);
  return now;
}

void Run::retire_overdue(Clock::time_point now) noexcept {
  bool too_soon = false;
  for (const auto& lane : lanes_) too_soon = lane->echo_came_late() || too_soon;
  if (too_soon && echo_timeout_ < kLongestEchoTimeout) echo_timeout_ *= 2;
  load_->retire_overdue();
  next_retirement_ = now + echo_timeout_;
}

void Run::heed_interrupt() {
  if (!interrupted()) return;
  if (!since_interrupt_) since_interrupt_.emplace();
  if (!measuring_ || since_interrupt_->elapsed() > kInterruptGrace) {
    throw Error{"interrupted before there was a result"};
  }
}

void Run::listen() {
  heed_interrupt();
  if (route_.local_server != nullptr) route_.local_server->listen();
  control_.poll([this](const Message& message) { on_note(message); },
                [this](const Event& event) { on_event(event); });
}

void Run::on_note(const Message& message) {
  Partner* const server = find_partner(message.peer());
  if (server == nullptr) return;
  server->answer = control::decode(message);
  server->answered_at = elapsed();
  if (!server->answer)
    throw Error{name_of(server->peer) + " is not a pollux-perf server: check --peer"};
  if (const auto* close = std::get_if<control::Close>(&*server->answer)) {
    throw Error{
        fmt::format("the server ended the test: {} (at {})", close->reason, name_of(server->peer))};
  }
}

void Run::on_event(const Event& event) {
  const Partner* const server = find_partner(event.peer);
  if (server != nullptr && !server->opened && event.cause != Cause::none) {
    throw Error{fmt::format("no server at {}: {}; start pollux-perf --serve there",
                            name_of(server->peer), describe(event.cause))};
  }
  check(event);
}

Run::Partner* Run::find_partner(const Peer& peer) noexcept {
  const auto found = std::ranges::find(servers_, peer.address(),
                                       [](const Partner& server) { return server.peer.address(); });
  return found != servers_.end() ? &*found : nullptr;
}

void Run::tell(const Partner& server, const control::Note& note) {
  const auto [status, frames] = control::send(control_, server.peer, note);
  control_frames_ += frames;
  if (status == Status::ok) return;
  await_failure(control_, status, [this] { listen(); });
  throw Error{fmt::format("cannot send to the server: {}", to_string(status))};
}

template <class Answer>
Answer Run::await_answer(Partner& server) {
  // A stream's last messages may all be still to come, each with its own patience.
  const Seconds timeout = 2 * patience(plan_) + kStallTimeout;
  for (const Stopwatch watch; !server.answer; listen()) {
    if (watch.elapsed() > timeout) throw Error{"the server is alive, but does not answer"};
    if (load_) {
      run_slice();
    } else if (route_.local_server == nullptr) {
      static_cast<void>(control_.wait(kControlPeriod));
    }
  }
  const control::Note note = *std::exchange(server.answer, std::nullopt);
  if (const auto* answer = std::get_if<Answer>(&note)) return *answer;
  throw Error{name_of(server.peer) + " does not answer as a pollux-perf server: check --peer"};
}

Volume Run::sent() const noexcept {
  const std::uint64_t messages = sent_in_all() - sent_at_start_;
  return {messages, messages * plan_.size};
}

std::optional<Percentiles> Run::round_trip() const {
  if (completion_times_) return completion_times_;
  return load_->round_trips().percentiles(watch_.tick_length());
}

Meter Run::read_meter() const {
  const Server* const local = route_.local_server;
  return {route_.node->counters(),
          control_frames_ + (local != nullptr ? local->control_frames() : 0)};
}

std::uint64_t Run::activity() const noexcept {
  std::uint64_t sum = 0;
  for (const auto& lane : lanes_) {
    sum += lane->sent() + lane->echoes().distinct();
    // Where messages may be lost, they also leave flight by being given up.
    if (!may_lose(plan_)) sum += lane->sent() - lane->in_flight();
  }
  return sum;
}

std::uint64_t Run::sent_in_all() const noexcept {
  std::uint64_t sum = 0;
  for (const auto& lane : lanes_) sum += lane->sent();
  return sum;
}

void check_promise(const Result& result) {
  const Tally& tally = result.tally;
  if (tally.keeps_promise_of(is_remote(result.plan) ? Mode::ordered : result.plan.mode)) return;
  throw Error{fmt::format(
      "mode {} broke its promise: of {} messages, {} lost, {} duplicated, {} reordered, {} corrupt",
      to_string(result.plan.mode), result.sent, tally.lost, tally.duplicated, tally.reordered,
      tally.corrupt)};
}

}  // namespace pollux::perf
