#include "options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <limits>
#include <map>
#include <pollux/error.hpp>
#include <pollux/settings.hpp>
#include <set>

namespace pollux::perf {
namespace {

constexpr double kMaxSeconds = 1e9;

constexpr auto kDescription = R"(Measures and verifies Pollux.

  pollux-perf --loopback [OPTIONS]
  pollux-perf EAL-ARGUMENTS -- --address 192.0.2.1/24 --serve
  pollux-perf EAL-ARGUMENTS -- --address 192.0.2.2/24 --peer 192.0.2.1 [OPTIONS]

--interface NAME may stand for EAL-ARGUMENTS --. Without either, --serve and --peer attach to polluxd.
)";

/// Decimal only: CLI11 would read 010 as eight, and -1 as a very large number.
CLI::Validator whole_number(std::uint64_t least, std::uint64_t most) {
  const auto read = [=](std::string& text) -> std::string {
    std::uint64_t value = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc{} || stop != end || value < least || value > most) {
      return "'" + text + "' is not a whole number from " + std::to_string(least) + " to " +
             std::to_string(most);
    }
    text = std::to_string(value);
    return {};
  };
  return {read, ""};
}

template <class Store>
CLI::Option* add_seconds(CLI::App& app, const std::string& name, Store store,
                         const std::string& help) {
  const auto checked = [name, store](double seconds) {
    if (!(seconds > 0 && seconds <= kMaxSeconds)) {
      throw CLI::ValidationError{name, "give a number of seconds above 0, such as 0.5"};
    }
    store(Seconds{seconds});
  };
  return app.add_option_function<double>(name, checked, help)->type_name("S");
}

template <class Enum>
void add_choice(CLI::App& app, const std::string& name, Enum& target,
                std::initializer_list<Enum> choices, const std::string& help) {
  std::map<std::string, Enum> by_name;
  for (const Enum choice : choices) by_name.emplace(to_string(choice), choice);
  const auto store = [&target, by_name](const std::string& text) { target = by_name.at(text); };
  app.add_option_function<std::string>(name, store, help)
      ->check(CLI::IsMember(by_name))
      ->type_name("");
}

void add_parameters(CLI::App& app, Parameters& parameters) {
  Plan& plan = parameters.plan;
  add_choice(app, "--test", plan.test,
             {Test::latency, Test::stream, Test::rpc, Test::multicast, Test::put, Test::get,
              Test::fetch_add},
             "One exchange at a time (the default), a window of them, one way, one way to\n"
             "a group, or remote memory");
  add_choice(app, "--receive", plan.receive, {Receive::placed, Receive::scattered},
             "How messages of several frames are handed over (default: placed)");
  app.add_flag("--copy", plan.copy, "Send large messages as plain bytes, and not as buffers");
  add_choice(app, "--mode", plan.mode,
             {Mode::ordered, Mode::unordered, Mode::at_least_once, Mode::unreliable},
             "What the endpoints promise (default: ordered)");
  app.add_option("--size", plan.size, "Of each message (default: a sweep, or 32 with --json)")
      ->transform(whole_number(0, kMaxSize))
      ->type_name("BYTES");
  auto* const seconds = add_seconds(
      app, "--seconds", [&](Seconds duration) { parameters.limit = Limit{.duration = duration}; },
      "How long to send (default: 1, or 0.25 for each size of a sweep)");
  app.add_option_function<std::uint64_t>(
         "--count", [&](std::uint64_t count) { parameters.limit = Limit{.count = count}; },
         "How many messages to send")
      ->transform(whole_number(1, std::numeric_limits<std::int64_t>::max()))
      ->type_name("N")
      ->excludes(seconds);
  app.add_option("--window", plan.window,
                 "Messages in flight over all endpoints (default: up to 128 for rpc, 1 for\n"
                 "fetch-add, 1 MiB but at least two for put, get and a stream of large\n"
                 "messages, 1 above 64 MiB); latency and unreliable streams have none")
      ->transform(whole_number(1, kMaxWindow))
      ->type_name("N");
  app.add_option("--endpoints", plan.endpoints, "At each end (default: 1)")
      ->transform(whole_number(1, kMaxEndpoints))
      ->type_name("N");
  app.add_option("--fanout", plan.fanout, "Of a multicast's tree (default: 2)")
      ->transform(whole_number(1, kMaxFanout))
      ->type_name("N");
  add_choice(app, "--order", plan.order, {Order::sender, Order::total},
             "Of a multicast's messages (default: sender)");
  app.add_flag("--own-messages", plan.own_messages, "A multicast's sender receives it too");
  app.add_flag("--verify", plan.verify, "Check every byte, beside each message's size and number");
}

void parse(CLI::App& app, std::vector<std::string> arguments) {
  // CLI11 takes them from the back.
  std::ranges::reverse(arguments);
  app.parse(arguments);
}

}  // namespace

Options parse_options(std::vector<std::string> arguments) {
  Options options;
  CLI::App app{kDescription, "pollux-perf"};
  app.option_defaults()->take_last();
  auto* const serve = app.add_flag("--serve", options.serve, "Serve tests until SIGINT or SIGTERM");
  app.add_option("--peer", options.peers, "Run a test against this server; repeat it for multicast")
      ->take_all()
      ->allow_extra_args(false)
      ->type_name("ADDRESS");
  app.add_flag("--loopback", options.loopback,
               "Play both ends, over two memif ports of its own or, with\n"
               "--socket, between the daemon's first and last address");
  add_parameters(app, options.parameters);
  app.add_option("--sizes", options.sizes, "Sweep over these; --json prints a line for each")
      ->take_all()
      ->delimiter(',')
      ->transform(whole_number(0, kMaxSize))
      ->type_name("BYTES,...")
      ->excludes("--size");
  auto* const json = app.add_flag("--json", options.json, "Print the result as one JSON object");
  add_seconds(
      app, "--stats-period", [&](Seconds period) { options.stats_period = period; },
      "Print live rates this often");
  app.add_flag("--interactive", options.interactive, "Start and stop tests at a prompt")
      ->excludes(serve, json);

  try {
    parse(app, std::move(arguments));
  } catch (const CLI::CallForHelp&) {
    options.help = app.help() + Settings::help();
    return options;
  } catch (const CLI::ParseError& error) {
    throw UsageError{std::string{error.what()} + " (see --help)"};
  }
  if (std::ranges::count(std::array{options.serve, options.loopback, !options.peers.empty()},
                         true) != 1) {
    throw UsageError{"give one of --serve, --peer ADDRESS and --loopback (see --help)"};
  }
  std::set<Address> servers;
  for (const std::string& peer : options.peers) {
    if (!servers.insert(Address::parse(peer, kDefaultPort)).second) {
      throw UsageError{"--peer " + peer + " is repeated: give each server once"};
    }
  }
  check_plan(options.parameters.plan, servers.size());
  if (app.count("--size") != 0) options.sizes = {options.parameters.plan.size};
  return options;
}

void check_plan(const Plan& plan, std::size_t servers) {
  if (plan.test != Test::multicast) {
    if (servers > 1) throw UsageError{"only --test multicast has several servers: give one --peer"};
  } else if (plan.mode != Mode::ordered) {
    throw UsageError{"a group has no modes: use --mode ordered, and see --order"};
  } else if (plan.receive != Receive::placed) {
    throw UsageError{"a group's messages are always placed: use --receive placed"};
  }
}

void set_parameter(Parameters& parameters, const std::string& name, const std::string& value) {
  Parameters changed = parameters;
  CLI::App app;
  app.set_help_flag();
  add_parameters(app, changed);
  if (app.get_option_no_throw("--" + name) == nullptr) {
    throw UsageError{"there is no parameter '" + name + "' (try help)"};
  }
  try {
    parse(app, {"--" + name + "=" + value});
  } catch (const CLI::ParseError& error) {
    throw UsageError{error.what()};
  }
  parameters = changed;
}

}  // namespace pollux::perf
