#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <pollux/pollux.hpp>

#include <algorithm>
#include <array>
#include <exception>
#include <iostream>

#include "interrupt.hpp"
#include "loopback.hpp"
#include "options.hpp"
#include "prompt.hpp"
#include "report.hpp"
#include "run.hpp"
#include "server.hpp"

namespace pollux::perf {
namespace {

constexpr std::array<std::size_t, 9> kSweep{0, 8, 32, 128, 512, 1024, 4096, 16384, 65536};
constexpr Limit kSweepLimit{.duration = Seconds{0.25}};
constexpr Limit kSingleLimit{.duration = Seconds{1}};

void serve(Node& node, const Options& options) {
  Server server{node, Ipv4::any};
  spdlog::info("serving at {}", to_string(server.address()));
  LiveRates rates{node, options.stats_period, "received"};
  while (!interrupted()) {
    server.advance();
    rates.update(server.received());
  }
}

Result measure(const Route& route, const Options& options, const Plan& plan, const Limit& limit) {
  Run run{route, plan, options.parameters.limit.value_or(limit)};
  LiveRates rates{*route.node, options.stats_period, "sent"};
  while (run.advance() && !interrupted()) rates.update(run.sent());
  return run.finish();
}

std::vector<std::size_t> sizes_to_test(Node& node, const Options& options) {
  const Plan& plan = options.parameters.plan;
  if (plan.test == Test::fetch_add) return {kCounterSize};
  if (!options.sizes.empty()) return options.sizes;
  if (options.json) return {plan.size};
  const std::size_t largest =
      may_lose(plan) ? node.open({.mode = plan.mode}).frame_capacity() : kSweep.back();
  return {kSweep.begin(), std::ranges::upper_bound(kSweep, largest)};
}

void be_client(const Route& route, const Options& options) {
  if (options.interactive) return run_prompt(route, options);
  const std::vector<std::size_t> sizes = sizes_to_test(*route.node, options);
  Plan plan = options.parameters.plan;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    plan.size = sizes[i];
    const Result result =
        measure(route, options, plan, sizes.size() > 1 ? kSweepLimit : kSingleLimit);
    if (i == 0 && !options.json) print_table_heading(plan);
    options.json ? print_json(result) : print_table_row(result);
    check_promise(result);
    if (interrupted()) return;
  }
}

void run_program(Settings settings) {
  const Options options = parse_options(settings.arguments);
  if (options.help) return print_line(*options.help);
  if (options.loopback && settings.socket.empty()) add_loopback(settings);

  spdlog::set_default_logger(spdlog::stderr_logger_mt("pollux-perf"));
  catch_interrupts();
  Node node = Node::start(settings);
  if (options.serve) {
    serve(node, options);
  } else if (options.loopback) {
    // The table says what is being tested.
    spdlog::default_logger()->set_level(spdlog::level::warn);
    const std::vector<Ipv4> addresses = node.addresses();
    Server server{node, addresses.front()};
    be_client({&node, addresses.back(), {to_string(server.address())}, &server}, options);
  } else {
    be_client({&node, Ipv4::any, options.peers}, options);
  }
}

}  // namespace
}  // namespace pollux::perf

int main(int argc, char** argv) try {
  pollux::perf::run_program(pollux::Settings::parse(argc, argv));
  return 0;
} catch (const pollux::UsageError& error) {
  std::cerr << "pollux-perf: " << error.what() << '\n';
  return 2;
} catch (const std::exception& error) {
  std::cerr << "pollux-perf: " << error.what() << '\n';
  return 1;
}
