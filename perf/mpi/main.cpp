// A ping-pong between two MPI ranks, timed as pollux-perf times its own. It knows nothing of
// Pollux.

#include <mpi.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>
#include <vector>

#include "perf/timing/histogram.hpp"

namespace pollux::perf {
namespace {

constexpr int kPingTag = 0;
constexpr int kStopTag = 1;
constexpr Seconds kMpiWarmUp{0.05};
/// A look at the clock costs a tenth of a small round trip.
constexpr std::size_t kExchangesPerLook = 16;

using Bytes = std::vector<char>;

void send(const Bytes& bytes, int to, int tag) {
  MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, tag, MPI_COMM_WORLD);
}

/// Returns the tag.
int receive(Bytes& bytes, int from) {
  MPI_Status status;
  MPI_Recv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, from, MPI_ANY_TAG,
           MPI_COMM_WORLD, &status);
  return status.MPI_TAG;
}

void echo(std::size_t size) {
  Bytes bytes(size);
  while (receive(bytes, 0) == kPingTag) send(bytes, 0, kPingTag);
}

nlohmann::json time_exchanges(const Bytes& out, Bytes& back, Seconds duration) {
  Histogram samples;
  std::size_t exchanges = 0;
  const Stopwatch watch;
  do {
    const Ticks start = read_ticks();
    send(out, 1, kPingTag);
    receive(back, 1);
    samples.add(read_ticks() - start);
  } while (++exchanges % kExchangesPerLook != 0 || watch.elapsed() < duration);
  const double rate = static_cast<double>(exchanges) / watch.elapsed().count();
  const Percentiles round_trip = samples.percentiles(watch.tick_length()).value();
  return {{"size", out.size()},
          {"rtt_p50_us", round_trip.p50},
          {"rtt_p99_us", round_trip.p99},
          {"msgs_per_s", rate},
          {"goodput_gbps", rate * static_cast<double>(out.size()) * 8e-9}};
}

/// Returns the exit status.
int ping(std::size_t size, Seconds duration) {
  const Bytes out(size, 'p');
  Bytes back(size);
  time_exchanges(out, back, kMpiWarmUp);
  const nlohmann::json figures = time_exchanges(out, back, duration);
  send({}, 1, kStopTag);
  if (back != out) {
    std::cerr << "pollux-mpi-ping: the echo differs from the message\n";
    return 1;
  }
  std::cout << figures << '\n';
  return 0;
}

}  // namespace
}  // namespace pollux::perf

int main(int argc, char** argv) {
  std::size_t size = 32;
  double seconds = 1;
  CLI::App app{"Times a ping-pong between two MPI ranks, and prints JSON as pollux-perf does."};
  app.add_option("--size", size, "Bytes in each message (32)")->check(CLI::Range(0, 1 << 30));
  app.add_option("--seconds", seconds, "Of the measurement (1)")->check(CLI::Range(0.001, 3600.0));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int status = 0;
  if (ranks != 2) {
    if (rank == 0) std::cerr << "pollux-mpi-ping: it takes two ranks: use mpirun -n 2\n";
    status = 2;
  } else if (rank == 0) {
    status = pollux::perf::ping(size, pollux::perf::Seconds{seconds});
  } else {
    pollux::perf::echo(size);
  }
  MPI_Finalize();
  return status;
}
