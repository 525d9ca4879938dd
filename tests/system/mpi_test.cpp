// Debian's own Open MPI, libfabric tools and LAMMPS, on the provider.

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "bridge.hpp"
#include "daemon.hpp"
#include "programs.hpp"
#include "telemetry.hpp"
#include "tests/support/skip.hpp"

namespace pollux::test {
namespace {

constexpr auto kMpiChecks = BUILD_DIRECTORY "/tests/system/mpi/mpi-checks";
constexpr auto kProviderPath = "FI_PROVIDER_PATH=" BUILD_DIRECTORY "/lib/fabric";
constexpr auto kOverPollux =
    "--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include pollux --mca btl self";
constexpr auto kOverSharedMemory = "--mca pml ob1 --mca btl self,vader";
constexpr std::uint64_t kLargestMpiMessage = 64 << 20;
/// More than the headers and small messages that go with one large message.
constexpr std::uint64_t kMpiOverhead = 64 << 10;

struct Need {
  const char* program;
  const char* package;
};
constexpr Need kOpenMpi{"mpirun", "openmpi-bin"};
constexpr Need kOurProgram{kMpiChecks, "libopenmpi-dev"};

/// Why the test cannot run, or nothing.
std::string obstacle(std::initializer_list<Need> needs) {
  if (std::string_view{SANITIZERS} != "none")
    return "Debian's programs cannot load a provider that is built with sanitizers";
  for (const Need& need : needs) {
    if (run({"sh", "-c", "command -v \"$0\"", need.program}).status != 0)
      return fmt::format("{} is missing: run config/bootstrap --ci", need.package);
  }
  return {};
}

Command joined(Command first, const Command& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Ranks yield while they wait, since there may be more of them than cores.
Command mpirun(std::string_view options) {
  return Command{"env", kProviderPath} +
         "mpirun --allow-run-as-root --oversubscribe --bind-to none --timeout 55 "
         "--mca mpi_yield_when_idle 1 --mca oob_tcp_if_include lo -x FI_PROVIDER_PATH" +
         options;
}

std::string output_of(const Ending& ending) {
  INFO(ending.output << ending.errors);
  REQUIRE(ending.status == 0);
  return ending.output;
}

/// Two processes that launch an engine each, on the ends of a memif link.
class LaunchedRanks {
 public:
  explicit LaunchedRanks(std::string settings = "--peer-timeout 30")
      : settings_{std::move(settings)} {}

  /// Runs `program` at one end.
  [[nodiscard]] Command at(End end, const Command& program) const {
    const Command line =
        network_.command("FI_POLLUX_ARGS=", end, "--telemetry") + "--progress inline" + settings_;
    return joined({"env", kProviderPath, fmt::format("{}", fmt::join(line, " ")),
                   "RUNTIME_DIRECTORY=" + folder(end).string()},
                  program);
  }

  /// Rank 0 is at the server's end.
  [[nodiscard]] Command job(const Command& program, std::string_view options = {}) const {
    const Command first = joined(mpirun(kOverPollux) + options + "-n 1", at(End::server, program));
    return joined(first + ": -n 1", at(End::client, program));
  }

  /// While that end runs.
  [[nodiscard]] std::uint64_t counter(End end, const char* name) const {
    const TelemetryClient telemetry{folder(end) / "dpdk/rte/dpdk_telemetry.v2"};
    return telemetry.ask("/pollux/counters").at(name);
  }

 private:
  [[nodiscard]] const fs::path& folder(End end) const {
    return end == End::server ? servers_ : clients_;
  }

  Memif network_;
  Scratch scratch_;
  fs::path servers_ = scratch_.folder("0");
  fs::path clients_ = scratch_.folder("1");
  std::string settings_;
};

nlohmann::json engine_of(const Daemon& daemon) {
  const std::string text = output_of(run(daemon.command(POLLUX_TOOL) + "stat --json"));
  return nlohmann::json::parse(text).at("engines").at(0);
}

std::vector<std::string> energies_in(const std::string& output) {
  std::vector<std::string> energies;
  std::istringstream lines{output};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("energies")) energies.push_back(line);
  }
  return energies;
}

TEST_CASE("fi_info shows the provider and its settings", "[mpi]") {
  if (const auto why = obstacle({{"fi_info", "libfabric-bin"}}); !why.empty()) SKIP(why);
  const Command fi_info{"env", kProviderPath, "fi_info"};
  CHECK_THAT(output_of(run(fi_info + "-p pollux")),
             Catch::Contains("provider: pollux") && Catch::Contains("FI_EP_RDM"));
  CHECK_THAT(output_of(run(fi_info + "-e")),
             Catch::Contains("FI_POLLUX_ARGS") && Catch::Contains("FI_POLLUX_ZERO_COPY"));
}

TEST_CASE("fi_pingpong verifies its messages through a daemon", "[mpi]") {
  if (const auto why = obstacle({{"fi_pingpong", "libfabric-bin"}}); !why.empty()) SKIP(why);
  // Its two ends meet on a fixed TCP port.
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Namespace host;
  host.must_run("ip link set dev lo up");
  const Daemon daemon;
  const Command pingpong = host.enter({"env", kProviderPath, "POLLUX_SOCKET=" + daemon.socket()}) +
                           "fi_pingpong -p pollux -e rdm -c -I 10 -m" + GENERATE("msg", "tagged") +
                           "-S" + GENERATE("64", "200000");
  Process server{pingpong};
  server.wait_until("its port", [&] { return !host.must_run("ss -Hlt").empty(); });
  CHECK_THAT(output_of(run(pingpong + "127.0.0.1")), Catch::Contains("=10"));
  CHECK(server.finish().status == 0);
  CHECK(engine_of(daemon).at("counters").at("messages_received") >= 20);
}

TEST_CASE("MPI works between two launched ranks", "[mpi][memif]") {
  if (const auto why = obstacle({kOpenMpi, kOurProgram}); !why.empty()) SKIP(why);
  const LaunchedRanks ranks;
  Process job{ranks.job({kMpiChecks, "all"})};
  job.await("checked 2 ranks");
  CHECK(ranks.counter(End::client, "frames_received") > kLargestMpiMessage / 1500);
  output_of(job.finish());
}

TEST_CASE("a large MPI message is copied once between launched ranks", "[mpi][memif]") {
  if (const auto why = obstacle({kOpenMpi, kOurProgram}); !why.empty()) SKIP(why);
  const bool zero_copy = GENERATE(true, false);
  const LaunchedRanks ranks;
  Process job{
      ranks.job({"env", fmt::format("FI_POLLUX_ZERO_COPY={:d}", zero_copy), kMpiChecks, "large"})};
  job.await("checked 2 ranks");
  const std::uint64_t by_sender = ranks.counter(End::server, "bytes_copied");
  const std::uint64_t by_receiver = ranks.counter(End::client, "bytes_copied");
  if (zero_copy) {
    CHECK(by_sender < kMpiOverhead);
    CHECK(by_receiver >= kLargestMpiMessage);
    CHECK(by_receiver < kLargestMpiMessage + kMpiOverhead);
  } else {
    CHECK(by_sender >= kLargestMpiMessage);
  }
  output_of(job.finish());
}

TEST_CASE("MPI works on four ranks of two hosts that lose 1% of their frames", "[mpi][veth]") {
  if (const auto why = obstacle({kOpenMpi, kOurProgram}); !why.empty()) SKIP(why);
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Bridge bridge{2};
  bridge.drop(1);
  Daemon first{bridge.command({POLLUXD}, 1) + "--peer-timeout 30"};
  Daemon second{bridge.command({POLLUXD}, 2) + "--peer-timeout 30"};
  // Open MPI's own processes talk on this loopback. A rank's only way out is its host's daemon.
  const Namespace control;
  control.must_run("ip link set dev lo up");
  const Command hosts = control.enter({"env", "POLLUX_SOCKET_1=" + first.socket(),
                                       "POLLUX_SOCKET_2=" + second.socket(),
                                       "OMPI_MCA_plm_rsh_agent=" MPI_SOURCES "/remote-shell"});
  const Command launch = mpirun(kOverPollux) + "--host 192.0.2.1:2,192.0.2.2:2 -n 4";

  Process job{joined(joined(hosts, launch), {kMpiChecks, "all"})};
  job.await("checked 4 ranks");
  for (const Daemon* daemon : {&first, &second}) {
    const nlohmann::json engine = engine_of(*daemon);
    CHECK(engine.at("counters").at("retransmits") > 0);
    CHECK(engine.at("counters").at("messages_failed") == 0);
  }
  CHECK(engine_of(second).at("counters").at("frames_received") > kLargestMpiMessage / 1500);
  output_of(job.finish());

  CHECK(bridge.bytes_sent_by(1) > kLargestMpiMessage);
  CHECK(bridge.frames_dropped() > 0);
  first.stop();
  second.stop();
}

TEST_CASE("a killed rank is an error on its peer", "[mpi][memif]") {
  if (const auto why = obstacle({kOpenMpi, kOurProgram}); !why.empty()) SKIP(why);
  const LaunchedRanks ranks{"--peer-timeout 1"};
  // Without this option mpirun would end the survivor first.
  const Ending ending = run(ranks.job({kMpiChecks, "orphan"}, "--enable-recovery"));
  INFO(ending.errors);
  CHECK_THAT(ending.output, Catch::Contains("the receive failed"));
  CHECK_THAT(ending.errors, Catch::Contains("192.0.2.2:"));
}

TEST_CASE("LAMMPS finds the same energies as over shared memory", "[mpi]") {
  if (const auto why = obstacle({kOpenMpi, {"lmp", "lammps"}}); !why.empty()) SKIP(why);
  const Command lammps{"lmp", "-log", "none", "-in", std::string{MPI_SOURCES} + "/argon.lammps"};
  const auto energies = [](const Command& job) { return energies_in(output_of(run(job))); };
  const auto expected = energies(joined(mpirun(kOverSharedMemory) + "-n 2", lammps));
  REQUIRE(expected.size() == 6);

  CHECK(energies(LaunchedRanks{}.job(lammps)) == expected);

  const Daemon daemon;
  const Command attached{"env", "POLLUX_SOCKET=" + daemon.socket()};
  CHECK(energies(joined(joined(mpirun(kOverPollux) + "-n 2", attached), lammps)) == expected);
  // Each rank sends at least its border atoms and their forces in each of 100 steps.
  CHECK(engine_of(daemon).at("counters").at("messages_received") > 400);
}

}  // namespace
}  // namespace pollux::test
