#include "scenarios.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "perf/timing/histogram.hpp"
#include "server.hpp"

namespace pollux::perf {
namespace {

using namespace std::chrono_literals;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr auto kWarmUp = 50ms;
constexpr auto kAnswerTimeout = 20s;
constexpr std::size_t kExchangesInFlight = 128;
/// Of what makes an endpoint each time, so that ports never run out.
constexpr std::size_t kMostSamples = 1000;

std::vector<std::byte> message_of(Request request, std::size_t size) {
  return std::vector<std::byte>(size, static_cast<std::byte>(request));
}

void must_send(Endpoint& endpoint, const Stage& stage, Bytes bytes) {
  if (!taken(endpoint.send(stage.server, bytes))) throw Error{"the server takes nothing"};
}

/// Returns how many messages came.
template <class OnMessage>
std::size_t receive(Endpoint& endpoint, OnMessage on_message) {
  std::size_t count = 0;
  endpoint.poll(
      [&](const Message& message) {
        ++count;
        on_message(message);
      },
      [](const Event& event) {
        if (event.cause != Cause::none) throw Error{to_string(event)};
      });
  return count;
}

std::size_t receive(Endpoint& endpoint) {
  return receive(endpoint, [](const Message& /*message*/) {});
}

/// Returns how many messages came, which is at least one.
std::size_t await_answers(Endpoint& endpoint) {
  for (;;) {
    if (const std::size_t count = receive(endpoint); count != 0) return count;
    if (endpoint.wait(kAnswerTimeout) != Status::ok) throw Error{"the server does not answer"};
  }
}

/// An endpoint that has had an answer, so the link is up and the server's address resolved.
Endpoint connect(const Stage& stage) {
  Endpoint endpoint = stage.node->open();
  must_send(endpoint, stage, message_of(Request::echo, 1));
  await_answers(endpoint);
  return endpoint;
}

Figures figures_of(const Histogram& times, const Stopwatch& watch) {
  const auto found = times.percentiles(watch.tick_length());
  if (!found) throw Error{"nothing was timed: give more --seconds"};
  return {{"rtt_p50_us", found->p50}, {"rtt_p99_us", found->p99}, {"rtt_p999_us", found->p999}};
}

/// Leaves out the time to destroy what `action` returns.
template <class Action>
Ticks time_of(Action action) {
  const Ticks start = read_ticks();
  [[maybe_unused]] const auto result = action();
  return read_ticks() - start;
}

template <class Sample>
Figures repeat(const Stage& stage, Sample sample) {
  Histogram times;
  const Stopwatch watch;
  for (std::size_t left = kMostSamples; left != 0 && watch.elapsed() < stage.duration; --left) {
    times.add(sample());
  }
  return figures_of(times, watch);
}

Figures start_up(const Stage& stage) {
  const Stopwatch watch;
  const Endpoint endpoint = connect(stage);
  return {{"launch_us", Microseconds{stage.launch}.count()},
          {"rtt_p50_us", Microseconds{watch.elapsed()}.count()}};
}

Figures opening(const Stage& stage) {
  const Endpoint first = connect(stage);
  return repeat(stage, [&] { return time_of([&] { return stage.node->open(); }); });
}

Figures first_message(const Stage& stage) {
  const Endpoint first = connect(stage);
  const auto request = message_of(Request::echo, stage.size);
  return repeat(stage, [&] {
    Endpoint endpoint = stage.node->open();
    return time_of([&] {
      must_send(endpoint, stage, request);
      return await_answers(endpoint);
    });
  });
}

Figures joining(const Stage& stage) {
  Endpoint endpoint = connect(stage);
  must_send(endpoint, stage, message_of(Request::create_group, 1));
  const std::string owner = to_string(stage.server.address().host);
  const auto join = [&] { return stage.node->join(kScenarioGroup, owner); };
  // The first waits for the group to exist.
  static_cast<void>(join());
  return repeat(stage, [&] { return time_of(join); });
}

/// Sends `sizes` over and over, and counts both what the server has taken and what it has sent.
Figures stream(const Stage& stage, Endpoint& endpoint, std::span<const std::size_t> sizes) {
  const std::size_t largest = std::ranges::max(sizes);
  const auto payload = message_of(Request::nothing, largest);
  const auto fence = message_of(Request::echo, 1);
  std::size_t next = 0;
  const auto run = [&](Seconds duration) -> Figures {
    std::size_t messages = 0;
    std::size_t bytes = 0;
    bool fenced = false;
    const auto count = [&](const Message& message) {
      fenced = fenced || message.bytes().front() == fence.front();
      bytes += message.size();
    };
    const Stopwatch watch;
    while (watch.elapsed() < duration) {
      for (std::size_t left = batch_for(largest); left != 0; --left) {
        if (!taken(endpoint.try_send(stage.server, Bytes{payload}.first(sizes[next])))) break;
        ++messages;
        bytes += sizes[next];
        if (++next == sizes.size()) next = 0;
      }
      messages += receive(endpoint, count);
    }
    while (!taken(endpoint.try_send(stage.server, Bytes{fence}))) {
      messages += receive(endpoint, count);
    }
    while (!fenced) {
      if (watch.elapsed() > duration + kAnswerTimeout) throw Error{"the stream has stalled"};
      messages += receive(endpoint, count);
    }
    const double seconds = watch.elapsed().count();
    return {{"msgs_per_s", static_cast<double>(messages - 1) / seconds},
            {"goodput_gbps", static_cast<double>(bytes) * 8e-9 / seconds}};
  };
  run(kWarmUp);
  return run(stage.duration);
}

/// From 1 byte to `stage.size`, with as many in each power of two.
Figures mixed_sizes(const Stage& stage) {
  std::seed_seq seed{1};
  std::mt19937 random{seed};
  std::uniform_real_distribution<double> exponent;
  std::vector<std::size_t> sizes(4096);
  std::ranges::generate(sizes, [&] {
    return static_cast<std::size_t>(std::pow(static_cast<double>(stage.size), exponent(random)));
  });
  Endpoint endpoint = connect(stage);
  return stream(stage, endpoint, sizes);
}

Figures both_ways(const Stage& stage) {
  Endpoint endpoint = connect(stage);
  must_send(endpoint, stage, message_of(Request::stream, stage.size));
  return stream(stage, endpoint, {&stage.size, 1});
}

/// Exchanges a second, with a window that moves over the endpoints in turn.
double exchange_rate(const Stage& stage, std::span<Endpoint> endpoints, Seconds duration) {
  const auto request = message_of(Request::echo, stage.size);
  // For each endpoint, the answers that have come and are not yet counted.
  std::vector<std::size_t> arrived(endpoints.size());
  std::size_t sent = 0;
  std::size_t answered = 0;
  const auto await_oldest = [&] {
    const std::size_t oldest = answered++ % endpoints.size();
    if (arrived[oldest] == 0) arrived[oldest] = await_answers(endpoints[oldest]);
    --arrived[oldest];
  };
  const Stopwatch watch;
  while (sent < endpoints.size() || sent % kExchangesInFlight != 0 || watch.elapsed() < duration) {
    if (sent - answered == kExchangesInFlight) await_oldest();
    must_send(endpoints[sent++ % endpoints.size()], stage, request);
  }
  while (answered != sent) await_oldest();
  return static_cast<double>(answered) / watch.elapsed().count();
}

/// The server's one endpoint has `stage.peers` peers.
Figures many_peers(const Stage& stage) {
  std::vector<Endpoint> endpoints;
  endpoints.push_back(connect(stage));
  while (endpoints.size() < stage.peers) endpoints.push_back(stage.node->open());
  exchange_rate(stage, endpoints, kWarmUp);
  return {{"msgs_per_s", exchange_rate(stage, endpoints, stage.duration)}};
}

/// Each exchange is timed from when it was due, so a stall counts against all that it delays.
Figures half_load(const Stage& stage) {
  Endpoint endpoint = connect(stage);
  const auto request = message_of(Request::echo, stage.size);
  const Stopwatch watch;
  exchange_rate(stage, {&endpoint, 1}, kWarmUp);
  const double rate = exchange_rate(stage, {&endpoint, 1}, kWarmUp) / 2;
  const double gap = 1 / (rate * watch.tick_length().count());
  const auto total = static_cast<std::size_t>(rate * stage.duration.count());

  Histogram times;
  const Ticks start = read_ticks();
  const auto due = [&](std::size_t number) {
    return start + static_cast<Ticks>(static_cast<double>(number) * gap);
  };
  const auto last =
      start + static_cast<Ticks>((stage.duration + kAnswerTimeout) / watch.tick_length());
  for (std::size_t sent = 0, answered = 0; answered < total;) {
    std::size_t count = receive(endpoint);
    const Ticks now = read_ticks();
    if (now > last) throw Error{"the server has fallen far behind"};
    for (; count != 0; --count) times.add(now - due(answered++));
    const std::size_t most = std::min(total, sent + batch_for(stage.size));
    while (sent < most && due(sent) <= now &&
           taken(endpoint.try_send(stage.server, Bytes{request}))) {
      ++sent;
    }
  }
  Figures figures = figures_of(times, watch);
  figures["msgs_per_s"] = rate;
  return figures;
}

}  // namespace

std::map<std::string, Scenario> scenarios() {
  return {{"start-up", start_up}, {"open", opening},       {"first-message", first_message},
          {"join", joining},      {"mixed", mixed_sizes},  {"both-ways", both_ways},
          {"peers", many_peers},  {"half-load", half_load}};
}

}  // namespace pollux::perf
