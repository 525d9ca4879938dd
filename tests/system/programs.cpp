#include "programs.hpp"

#include <algorithm>
#include <catch2/catch.hpp>
#include <csignal>
#include <nlohmann/json.hpp>

namespace pollux::test {

Figures figures_of(const Ending& ending) {
  INFO(ending.output << ending.errors);
  REQUIRE(ending.status == 0);
  const std::string& text = ending.output;
  const auto object = nlohmann::json::parse(text.substr(text.rfind('\n', text.size() - 2) + 1));
  Figures figures;
  for (const auto& item : object.items()) {
    if (item.value().is_number()) figures[item.key()] = item.value();
  }
  return figures;
}

void check_delivery(const Figures& figures, std::string_view mode) {
  CHECK(figures.at("delivered") > 0);
  CHECK(figures.at("delivered") + figures.at("lost") == figures.at("sent"));
  CHECK(figures.at("corrupt") == 0);
  if (mode == "unreliable") return;
  CHECK(figures.at("lost") == 0);
  if (mode == "at-least-once") return;
  CHECK(figures.at("duplicated") == 0);
  if (mode == "unordered") return;
  CHECK(figures.at("reordered") == 0);
}

void check_refusal(const Ending& ending, int status, const std::string& words) {
  INFO(ending.errors);
  CHECK(ending.status == status);
  CHECK(std::ranges::count(ending.errors, '\n') == 1);
  CHECK_THAT(ending.errors, Catch::Contains(words));
}

Command server_command(const Network& network, const Setup& setup) {
  return network.command(POLLUX_PERF, End::server, setup.eal) + "--serve" + setup.server;
}

Command client_command(const Network& network, const Setup& setup) {
  return network.command(POLLUX_PERF, End::client, setup.eal) + "--peer 192.0.2.1" + setup.client;
}

PerfPair::PerfPair(const Network& network, const Setup& setup)
    : server_{server_command(network, setup)}, client_{client_command(network, setup)} {
  server_.await("serving at");
}

Figures PerfPair::verify(const std::string& options, const std::string& mode) {
  INFO(options << " --mode " << mode);
  const Ending ending = run(client_ + options + "--verify --json --mode" + mode);
  INFO("the server says:\n" << server_.errors());
  Figures figures = figures_of(ending);
  check_delivery(figures, mode);
  return figures;
}

void PerfPair::stop() {
  server_.signal(SIGTERM);
  const Ending ending = server_.finish();
  INFO(ending.errors);
  CHECK(ending.status == 0);
}

}  // namespace pollux::test
