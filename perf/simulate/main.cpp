#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include "perf/simulate/cases.hpp"

int main(int argc, char** argv) try {
  using namespace pollux::simulate;
  const std::map<std::string, void (*)(Setup, Report&)> cases{{"one-flow", one_flow},
                                                              {"incast-100", incast_100},
                                                              {"incast-1000", incast_1000},
                                                              {"loss", random_loss},
                                                              {"outages", outages},
                                                              {"reordering", reordering},
                                                              {"death", death},
                                                              {"shared-port", shared_port},
                                                              {"idle-peers", idle_peers},
                                                              {"neighbours", neighbours},
                                                              {"modes", modes},
                                                              {"chain", chain},
                                                              {"tree", tree},
                                                              {"relay-death", relay_death},
                                                              {"relay-cost", relay_cost}};

  Setup setup;
  std::vector<std::string> chosen;
  std::string plots;
  unsigned reaction_ns = 0;
  CLI::App app{
      "Runs Pollux on a simulated switch, at 100 Gb/s with a 10 us round trip, and prints each "
      "figure beside its target. Exits with 1 if one is missed."};
  app.add_option("cases", chosen, "All of them, unless some or --plots are given")
      ->check(CLI::IsMember(cases));
  app.add_option("--seed", setup.seed, "The same seed gives the same run");
  app.add_option("--mark-frames", setup.network.mark_frames, "Mark with ECN from this queue depth");
  app.add_option("--reaction-ns", reaction_ns, "How long a host takes to notice work");
  app.add_option("--plots", plots, "Draw SVG files in this folder")->check(CLI::ExistingDirectory);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  setup.reaction = pollux::Duration{reaction_ns};

  if (!plots.empty()) {
    draw_plots(setup, plots);
  } else if (chosen.empty()) {
    for (const auto& [name, run] : cases) chosen.push_back(name);
  }
  Report report;
  for (const std::string& name : chosen) {
    cases.at(name)(setup, report);
    std::fflush(stdout);
  }
  return report.all_met() ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "simulate: {}\n", error.what());
  return 1;
}
