#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <string>
#include <vector>

#include "scenarios.hpp"
#include "server.hpp"

namespace pollux::perf {
namespace {

void run_program(const Settings& settings) {
  const auto known = scenarios();
  bool serve = false;
  std::string server;
  std::string name;
  double seconds = 1;
  std::size_t size = 32;
  std::size_t peers = 1;
  CLI::App app{"Times one scenario, and prints JSON: pollux-scenario [EAL-ARGUMENTS --] OPTIONS"};
  CLI::App& role = *app.add_option_group("Roles")->require_option(1);
  role.add_flag("--serve", serve, "Be the other end of one scenario, until killed");
  auto* const scenario = app.add_option("--scenario", name)->check(CLI::IsMember(known));
  role.add_option("--peer", server, "Run it against this server")->needs(scenario);
  app.add_option("--seconds", seconds, "How long (default: 1)")->check(CLI::Range(0.01, 3600.0));
  app.add_option("--size", size, "Of a message, or of the largest (default: 32)")
      ->check(CLI::Range(1, 1 << 24));
  app.add_option("--peers", peers, "For 'peers' (default: 1)")->check(CLI::Range(1, 16000));
  try {
    app.parse(std::vector<std::string>{settings.arguments.rbegin(), settings.arguments.rend()});
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help() << Settings::help();
    return;
  } catch (const CLI::ParseError& error) {
    throw UsageError{std::string{error.what()} + " (see --help)"};
  }

  const Stopwatch launch;
  Node node = Node::start(settings);
  if (serve) serve_scenario(node);
  const Stage stage{.node = &node,
                    .server = Peer{Address::parse(server, kScenarioPort)},
                    .duration = Seconds{seconds},
                    .size = size,
                    .peers = peers,
                    .launch = launch.elapsed()};
  std::cout << fmt::format("{}\n", known.at(name)(stage));
}

}  // namespace
}  // namespace pollux::perf

int main(int argc, char** argv) try {
  pollux::perf::run_program(pollux::Settings::parse(argc, argv));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "pollux-scenario: " << error.what() << '\n';
  return dynamic_cast<const pollux::UsageError*>(&error) != nullptr ? 2 : 1;
}
