#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include <pollux/error.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "interrupt.hpp"

namespace pollux::tool {
namespace {

using namespace std::chrono_literals;

struct PingOptions {
  std::string address;
  std::int64_t count = std::numeric_limits<std::int64_t>::max();
  int size = 32;
  Duration interval = 1s;
  Duration timeout = 1s;
};

/// The round trips so far, in microseconds.
class RoundTrips {
 public:
  void add(double time) noexcept {
    ++count_;
    least_ = std::min(least_, time);
    most_ = std::max(most_, time);
    sum_ += time;
    squares_ += time * time;
  }

  [[nodiscard]] std::size_t count() const noexcept { return count_; }

  [[nodiscard]] std::string summary() const {
    const double mean = sum_ / static_cast<double>(count_);
    const double variance = std::max(0.0, squares_ / static_cast<double>(count_) - mean * mean);
    return fmt::format("rtt min/avg/max/mdev = {:.1f}/{:.1f}/{:.1f}/{:.1f} us\n", least_, mean,
                       most_, std::sqrt(variance));
  }

 private:
  std::size_t count_ = 0;
  double least_ = std::numeric_limits<double>::max();
  double most_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

class Pinger {
 public:
  Pinger(Node& node, const PingOptions& options)
      : endpoint_{node.open({.mode = Mode::unreliable})},
        peer_{endpoint_.peer(options.address, kEchoPort)},
        message_(static_cast<std::size_t>(options.size)) {
    if (message_.size() > endpoint_.frame_capacity()) {
      throw UsageError{fmt::format("--size is {}, which one frame cannot hold: give {} or less",
                                   options.size, endpoint_.frame_capacity())};
    }
  }

  /// The start of each message.
  struct Stamp {
    std::uint64_t index = 0;
    std::chrono::steady_clock::time_point sent_at;
  };

  void run(const PingOptions& options) {
    for (std::int64_t left = options.count; left > 0 && !is_interrupted(); --left) {
      const auto sent_at = send();
      const auto end = sent_at + (left > 1 ? options.interval : options.timeout);
      for (auto now = sent_at; now < end && !is_interrupted();
           now = std::chrono::steady_clock::now()) {
        listen(std::min<Duration>(end - now, kInterruptDelay));
        if (left == 1 && round_trips_.count() == answered_.size()) return;
      }
    }
  }

  /// Throws `Error` if nothing has answered.
  void conclude() const {
    const std::string address = to_string(peer_.address());
    const std::size_t sent = answered_.size();
    const std::size_t received = round_trips_.count();
    const double loss = 100.0 * static_cast<double>(sent - received) /
                        static_cast<double>(std::max<std::size_t>(sent, 1));
    print(fmt::format("\n--- {} ping statistics ---\n{} sent, {} received, {}{:.4g}% lost\n",
                      address, sent, received,
                      duplicates_ == 0 ? "" : count_of(duplicates_, "duplicate") + ", ", loss));
    if (received == 0) {
      throw Error{"nothing answers at " + address +
                  ": check the address, the link, and that an engine runs there"};
    }
    print(round_trips_.summary());
  }

 private:
  std::chrono::steady_clock::time_point send() {
    const Stamp stamp{answered_.size(), std::chrono::steady_clock::now()};
    std::memcpy(message_.data(), &stamp, sizeof stamp);
    // One that finds no room counts as lost.
    static_cast<void>(endpoint_.try_send(peer_, message_));
    answered_.push_back(false);
    return stamp.sent_at;
  }

  void listen(Duration timeout) {
    if (endpoint_.wait(timeout) == Status::closed) {
      throw Error{"the daemon has gone: start polluxd again"};
    }
    endpoint_.poll([this](const Message& echo) { hear(echo); }, [](const Event&) {});
  }

  void hear(const Message& echo) {
    const auto now = std::chrono::steady_clock::now();
    if (echo.peer().address() != peer_.address() || echo.size() != message_.size()) return;
    Stamp stamp;
    std::memcpy(&stamp, echo.bytes().data(), sizeof stamp);
    if (stamp.index >= answered_.size()) return;
    const double time = std::chrono::duration<double, std::micro>{now - stamp.sent_at}.count();
    const bool repeated = answered_[stamp.index];
    answered_[stamp.index] = true;
    if (repeated) {
      ++duplicates_;
    } else {
      round_trips_.add(time);
    }
    print(fmt::format("{} bytes from {}: seq={} time={:.1f} us{}\n", echo.size(),
                      to_string(peer_.address()), stamp.index + 1, time,
                      repeated ? " (duplicate)" : ""));
  }

  Endpoint endpoint_;
  Peer peer_;
  std::vector<std::byte> message_;
  /// One for each that was sent.
  std::vector<bool> answered_;
  std::size_t duplicates_ = 0;
  RoundTrips round_trips_;
};

}  // namespace

void add_ping(CLI::App& app, const GetNode& get_node) {
  const auto options = std::make_shared<PingOptions>();
  CLI::App& command = *app.add_subcommand("ping", "Time round trips to the engine at an address");
  command.add_option("ADDRESS", options->address, "Such as 192.0.2.1")
      ->type_name("")
      ->each([](const std::string& text) { static_cast<void>(Address::parse(text, kEchoPort)); })
      ->required();
  command.add_option("--count", options->count, "How many to send (default: until interrupted)")
      ->type_name("N")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()));
  command.add_option("--size", options->size, "Of each message (default: 32)")
      ->type_name("BYTES")
      ->check(CLI::Range(static_cast<int>(sizeof(Pinger::Stamp)), 9000));
  add_seconds(command, "--interval", options->interval, 0.001, "Between messages (default: 1)");
  add_seconds(command, "--timeout", options->timeout, 0.001,
              "How long to wait after the last (default: 1)");
  command.callback([options, get_node] {
    Node node = get_node();
    Pinger pinger{node, *options};
    pinger.run(*options);
    pinger.conclude();
  });
}

}  // namespace pollux::tool
