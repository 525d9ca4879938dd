// What Pollux stands beside: the kernel's TCP and ZeroMQ, measured as pollux-perf measures it.

#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "channels.hpp"
#include "perf/timing/histogram.hpp"

namespace pollux::perf {
namespace {

/// In a message's first byte.
constexpr std::byte kLast{1};
constexpr Seconds kPeerWarmUp{0.03};
/// A look at the clock costs as much as a small message.
constexpr std::size_t kBytesPerLook = 16384;

using Message = std::vector<std::byte>;

/// Echoes every message, or only the last of a stream.
template <class Channel>
void answer(Channel& channel, Message& message, bool echoes) {
  for (bool last = false; !last;) {
    channel.receive(message);
    last = message.front() == kLast;
    if (echoes || last) channel.send(message);
  }
}

/// Returns once the other end has received everything.
template <class Channel>
void finish(Channel& channel, Message& message) {
  message.front() = kLast;
  channel.send(message);
  channel.receive(message);
  message.front() = {};
}

template <class Channel>
nlohmann::json time_round_trips(Channel& channel, Message& message, Seconds duration) {
  Histogram samples;
  const Stopwatch watch;
  do {
    const Ticks start = read_ticks();
    channel.send(message);
    channel.receive(message);
    samples.add(read_ticks() - start);
  } while (watch.elapsed() < duration);
  finish(channel, message);
  return {{"rtt_p50_us", samples.percentiles(watch.tick_length()).value().p50}};
}

template <class Channel>
nlohmann::json time_stream(Channel& channel, Message& message, Seconds duration) {
  double sent = 1;
  const Stopwatch watch;
  while (watch.elapsed() < duration) {
    for (std::size_t bytes = 0; bytes < kBytesPerLook; bytes += message.size(), ++sent) {
      channel.send(message);
    }
  }
  finish(channel, message);
  const double rate = sent / watch.elapsed().count();
  return {{"msgs_per_s", rate},
          {"goodput_gbps", rate * static_cast<double>(message.size()) * 8e-9}};
}

template <class Channel>
nlohmann::json play(const Meeting& meeting, bool latency, Seconds duration) {
  Channel channel{meeting};
  if (latency) channel.send_at_once();
  Message message(meeting.message_bytes);
  nlohmann::json figures = nlohmann::json::object();
  for (const Seconds each : {kPeerWarmUp, duration}) {
    if (meeting.serves) {
      answer(channel, message, latency);
    } else {
      figures =
          (latency ? time_round_trips<Channel> : time_stream<Channel>)(channel, message, each);
    }
  }
  return figures;
}

int run(int argc, char** argv) {
  std::string stack;
  std::string test = "latency";
  Meeting meeting;
  double seconds = 1;
  CLI::App app{"Measures TCP or ZeroMQ, and prints JSON. Give both ends the same options.",
               "pollux-peer"};
  app.add_option("stack", stack, "What to measure")
      ->required()
      ->check(CLI::IsMember({"tcp", "zeromq"}));
  app.add_option("address", meeting.address, "The server's")->required()->check(CLI::ValidIPV4);
  app.add_flag("--serve", meeting.serves, "Answer one client");
  app.add_option("--port", meeting.port, "The server's")->capture_default_str();
  app.add_option("--test", test, "Round trips, or one way")
      ->capture_default_str()
      ->check(CLI::IsMember({"latency", "stream"}));
  app.add_option("--size", meeting.message_bytes, "Bytes in a message")
      ->capture_default_str()
      ->check(CLI::Range(1, 1 << 30));
  app.add_option("--seconds", seconds, "How long the client runs")
      ->capture_default_str()
      ->check(CLI::Range(0.01, 3600.0));
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    std::cerr << "pollux-peer: " << error.what() << " (see --help)\n";
    return 2;
  }
  const auto chosen = stack == "tcp" ? play<TcpChannel> : play<ZeroMqChannel>;
  std::cout << chosen(meeting, test == "latency", Seconds{seconds}) << '\n';
  return 0;
}

}  // namespace
}  // namespace pollux::perf

int main(int argc, char** argv) try {
  return pollux::perf::run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "pollux-peer: " << error.what() << '\n';
  return 1;
}
