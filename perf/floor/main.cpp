// The floor: what a DPDK port does with no protocol at all. Pollux's speed is stated against it.

#include <rte_eal.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pmd-glue/interrupt_thread.hpp"
#include "roles.hpp"

namespace pollux::perf {
namespace {

constexpr std::size_t kMaxFrame = 16384;
/// Long enough to tell the state of the machine that a throughput was measured in.
constexpr Traffic kOpeningPings{.duration = Seconds{0.02}};

nlohmann::json describe(const Percentiles& rtt) {
  return {{"rtt_p50_us", rtt.p50}, {"rtt_p99_us", rtt.p99}, {"rtt_p999_us", rtt.p999}};
}

nlohmann::json describe(const Throughput& rate) {
  return {{"frames_per_s", rate.frames_per_s}, {"goodput_gbps", rate.goodput_gbps}};
}

nlohmann::json play(std::string_view role, const Traffic& traffic) {
  // First, since the other end takes a pause for the end of the run.
  Span span{traffic.span_bytes};
  RawPort port{traffic.frame_bytes};
  if (role == "echo" || role == "sink" || role == "place") {
    echo(port);
    if (role == "echo") return nlohmann::json::object();
    return describe(role == "sink" ? sink(port) : place(port, span));
  }
  const Percentiles rtt = ping(port, role == "ping" ? traffic : kOpeningPings);
  if (role == "blast") blast(port, traffic);
  if (role == "lend") lend(port, traffic, span);
  linger(port);
  return describe(rtt);
}

int run(std::span<char*> arguments) {
  std::string role;
  Traffic traffic;
  double seconds = traffic.duration.count();
  CLI::App app{
      "Raw frames on a DPDK port: pollux-floor EAL-ARGUMENTS -- ROLE [OPTIONS]\n"
      "Start the answering end first. Each end prints what it measured, as JSON.\n"
      "  ping  -> echo   round trip\n"
      "  blast -> sink   frame rate\n"
      "  lend  -> place  goodput, sent without a copy and received with one",
      "pollux-floor"};
  app.add_option("role", role, "What this end does")
      ->required()
      ->check(CLI::IsMember({"ping", "echo", "blast", "sink", "lend", "place"}));
  app.add_option("--frame", traffic.frame_bytes, "Bytes in a frame, of which 64 are header")
      ->capture_default_str()
      ->check(CLI::Range(kHeaderBytes, kMaxFrame));
  app.add_option("--span", traffic.span_bytes, "Bytes of memory that lend and place cycle over")
      ->capture_default_str()
      ->check(CLI::Range(kMaxFrame, std::size_t{1} << 40U));
  app.add_option("--seconds", seconds, "How long the sending end runs")
      ->capture_default_str()
      ->check(CLI::Range(0.01, 3600.0));

  const auto dashes = std::ranges::find(arguments, std::string_view{"--"});
  const auto own = dashes == arguments.end() ? arguments.begin() : dashes;
  try {
    app.parse(static_cast<int>(arguments.end() - own), &*own);
    if (own != dashes) throw CLI::ValidationError{"put EAL arguments and -- before the role"};
  } catch (const CLI::CallForHelp& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    std::cerr << "pollux-floor: " << error.what() << " (see --help)\n";
    return 2;
  }
  traffic.duration = Seconds{seconds};

  if (rte_eal_init(static_cast<int>(dashes - arguments.begin()), arguments.data()) < 0) {
    throw std::runtime_error{"the EAL did not start: check the arguments before --"};
  }
  std::cout << play(role, traffic) << '\n' << std::flush;
  pmd::park_interrupt_thread();
  rte_eal_cleanup();
  return 0;
}

}  // namespace
}  // namespace pollux::perf

int main(int argc, char** argv) try {
  return pollux::perf::run({argv, static_cast<std::size_t>(argc)});
} catch (const std::exception& error) {
  std::cerr << "pollux-floor: " << error.what() << '\n';
  return 1;
}
