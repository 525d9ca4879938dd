// Measures what sleeping costs. Both ends run on one machine, for they compare its clock.
#include <fmt/format.h>
#include <poll.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstring>
#include <iostream>
#include <pollux/pollux.hpp>
#include <thread>
#include <vector>

namespace pollux::perf {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::steady_clock;

constexpr std::uint16_t kPort = 7471;

struct Options {
  bool serve = false;
  bool event_loop = false;
  std::string peer;
  double silence = 0;
  unsigned count = 10000;
  unsigned clients = 0;
};

/// The whole of a message. The server fills in the second half.
struct Stamps {
  Time::time_point sent;
  Time::time_point delivered;

  static Stamps of(const Message& message) {
    Stamps stamps;
    std::memcpy(&stamps, message.bytes().data(), std::min(message.size(), sizeof stamps));
    return stamps;
  }

  void send(Endpoint& endpoint, const Peer& peer) const {
    const Status status = endpoint.send(peer, std::as_bytes(std::span{this, 1}));
    if (status != Status::ok) throw Error{"cannot send: " + std::string{to_string(status)}};
  }
};

void sleep_on(Endpoint& endpoint, const Options& options) {
  if (!options.event_loop) {
    if (endpoint.wait(kForever) != Status::ok) throw Error{"the daemon has gone"};
  } else if (pollfd readable{.fd = endpoint.fd(), .events = POLLIN}; endpoint.arm()) {
    ::poll(&readable, 1, -1);
  }
}

[[noreturn]] void serve(Node node, const Options& options) {
  Endpoint endpoint = node.open({.port = kPort});
  std::cout << "serving\n" << std::flush;
  const auto answer = [&](const Message& message) {
    Stamps{Stamps::of(message).sent, Time::now()}.send(endpoint, message.peer());
  };
  for (;;) {
    sleep_on(endpoint, options);
    endpoint.poll(answer, [](const Event&) {});
  }
}

std::string spread(std::string_view name, std::vector<Duration> times) {
  std::ranges::sort(times);
  const auto at = [&](std::size_t percent) {
    const Duration time = times[(times.size() - 1) * percent / 100];
    return std::chrono::duration<double, std::micro>{time}.count();
  };
  return fmt::format(R"("{0}_p50_us": {1}, "{0}_p90_us": {2}, "{0}_max_us": {3})", name, at(50),
                     at(90), at(100));
}

void measure(Node node, const Options& options) {
  Endpoint endpoint = node.open();
  const Peer server = endpoint.peer(options.peer, kPort);
  std::vector<Duration> deliveries;
  std::vector<Duration> round_trips;
  const auto record = [&](const Message& message) {
    const Stamps stamps = Stamps::of(message);
    round_trips.push_back(Time::now() - stamps.sent);
    deliveries.push_back(stamps.delivered - stamps.sent);
  };
  const auto fail = [](const Event& event) { throw Error{to_string(event)}; };
  const auto exchange = [&] {
    Stamps{Time::now()}.send(endpoint, server);
    do {
      sleep_on(endpoint, options);
    } while (endpoint.poll(record, fail) == 0);
  };

  // The first waits for the link.
  exchange();
  deliveries.clear();
  round_trips.clear();
  for (unsigned left = options.count; left > 0; --left) {
    std::this_thread::sleep_for(std::chrono::duration<double>{options.silence});
    exchange();
  }
  std::cout << fmt::format("{{{}, {}}}\n", spread("delivery", deliveries),
                           spread("rtt", round_trips));
}

[[noreturn]] void hold_clients(const Settings& settings, unsigned count) {
  std::vector<Endpoint> endpoints;
  while (endpoints.size() < count) endpoints.push_back(Node::start(settings).open());
  std::cout << "attached\n" << std::flush;
  for (;;) std::this_thread::sleep_for(1h);
}

void run_program(const Settings& settings) {
  Options options;
  CLI::App app{"Measures what sleeping costs: pollux-idle [EAL-ARGUMENTS --] OPTIONS"};
  CLI::App& role = *app.add_option_group("Roles")->require_option(1);
  role.add_flag("--serve", options.serve, "Answer messages until killed");
  role.add_option("--peer", options.peer, "Time exchanges with this server, and print JSON");
  role.add_option("--clients", options.clients, "Hold this many idle clients until killed")
      ->check(CLI::Range(1, 4096));
  app.add_flag("--event-loop", options.event_loop, "Sleep on fd(), and not in wait()");
  app.add_option("--silence", options.silence, "Seconds before each exchange (default: 0)")
      ->check(CLI::Range(0.0, 86400.0));
  app.add_option("--count", options.count, "How many exchanges (default: 10000)")
      ->check(CLI::Range(1, 100'000'000));
  try {
    app.parse(std::vector<std::string>{settings.arguments.rbegin(), settings.arguments.rend()});
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help() << Settings::help();
    return;
  } catch (const CLI::ParseError& error) {
    throw UsageError{std::string{error.what()} + " (see --help)"};
  }
  if (options.clients != 0) hold_clients(settings, options.clients);
  if (options.serve) serve(Node::start(settings), options);
  measure(Node::start(settings), options);
}

}  // namespace
}  // namespace pollux::perf

int main(int argc, char** argv) try {
  pollux::perf::run_program(pollux::Settings::parse(argc, argv));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "pollux-idle: " << error.what() << '\n';
  return dynamic_cast<const pollux::UsageError*>(&error) != nullptr ? 2 : 1;
}
