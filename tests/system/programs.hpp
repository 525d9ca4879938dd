#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "network.hpp"
#include "process.hpp"

namespace pollux::test {

inline constexpr std::array<const char*, 3> kTests{"latency", "stream", "rpc"};
inline constexpr std::array<const char*, 4> kModes{"ordered", "unordered", "at-least-once",
                                                   "unreliable"};

inline constexpr auto kFaults = "--drop 0.03 --duplicate 0.02 --reorder 0.05 --corrupt 0.005";

/// Every program logs this once its node runs.
inline constexpr auto kLaunched = "mbufs";

/// A client with these prints `kUnderWay` once its test runs, and would go on beyond any wait.
inline constexpr auto kEndless = "--size 32 --seconds 100 --stats-period 0.02";
inline constexpr auto kUnderWay = "msgs/s";

/// The numbers in pollux-perf's JSON.
using Figures = std::map<std::string, double>;

/// Requires that the run succeeded.
[[nodiscard]] Figures figures_of(const Ending& ending);

/// Checks the counts against what `mode` promises, without trusting the program's own verdict.
void check_delivery(const Figures& figures, std::string_view mode);

/// Checks for exit status `status` and one line on stderr, which holds `words`.
void check_refusal(const Ending& ending, int status, const std::string& words);

/// What to add to the command line of each end.
struct Setup {
  std::string eal;
  std::string server;
  std::string client;
};

[[nodiscard]] Command server_command(const Network& network, const Setup& setup = {});
[[nodiscard]] Command client_command(const Network& network, const Setup& setup = {});

/// A pollux-perf server that is ready, and the way to run its clients.
class PerfPair {
 public:
  explicit PerfPair(const Network& network, const Setup& setup = {});

  [[nodiscard]] Process& server() noexcept { return server_; }
  [[nodiscard]] const Command& client() const noexcept { return client_; }

  /// Runs a client with `--verify`, and checks that its mode kept its promise.
  Figures verify(const std::string& options, const std::string& mode = "ordered");

  /// Checks that the server is still there, and leaves cleanly when asked.
  void stop();

 private:
  Process server_;
  Command client_;
};

}  // namespace pollux::test
