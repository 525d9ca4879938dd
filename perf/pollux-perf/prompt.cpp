#include "prompt.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <iostream>
#include <iterator>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "interrupt.hpp"
#include "report.hpp"

namespace pollux::perf {
namespace {

using Words = std::vector<std::string>;

constexpr auto kHelp =
    R"(start               send until stop, or until the seconds or the count that is set
stop                stop sending, and show the result
show stats          rates, round trips and the engine's counters
show config         the parameters
set NAME VALUE      change a parameter; a running test starts again with it
    test latency|stream|rpc|multicast|put|get|fetch-add    receive placed|scattered
    mode ordered|unordered|at-least-once|unreliable    copy on|off
    size BYTES    window N    endpoints N    seconds S    count N    verify on|off
    fanout N    order sender|total    own-messages on|off
help                this text
quit                stop and leave)";

/// Reads stdin by lines, without holding up the traffic.
class Input {
 public:
  /// The next line, if a whole one comes within `timeout`.
  [[nodiscard]] std::optional<std::string> read_line(std::chrono::milliseconds timeout) {
    if (!pending_.contains('\n')) read_more(timeout);
    const std::size_t end = pending_.find('\n');
    if (end == std::string::npos) return std::nullopt;
    std::string line = pending_.substr(0, end);
    pending_.erase(0, end + 1);
    return line;
  }

 private:
  static constexpr std::size_t kLongestLine = 4096;

  void read_more(std::chrono::milliseconds timeout) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (::poll(&input, 1, static_cast<int>(timeout.count())) <= 0) return;
    std::array<char, kLongestLine> chunk{};
    const ssize_t size = ::read(STDIN_FILENO, chunk.data(), chunk.size());
    if (size > 0) {
      if (pending_.size() > kLongestLine) pending_.resize(kLongestLine);
      pending_.append(chunk.data(), static_cast<std::size_t>(size));
    } else if (size == 0 || (errno != EINTR && errno != EAGAIN)) {
      pending_ += pending_.empty() ? "quit\n" : "\nquit\n";
    }
  }

  std::string pending_;
};

Words split(std::string line) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  std::ranges::transform(line, line.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  std::istringstream stream{line};
  return {std::istream_iterator<std::string>{stream}, {}};
}

class Prompt {
 public:
  Prompt(Route route, const Options& options)
      : route_{std::move(route)},
        parameters_{options.parameters},
        stats_period_{options.stats_period} {}

  void run() {
    constexpr std::chrono::milliseconds kIdleWait{100};
    for (show_prompt(); !interrupted();) {
      if (test_ && !advance(*test_)) {
        stop();
        show_prompt();
      }
      const auto line = input_.read_line(test_ ? std::chrono::milliseconds::zero() : kIdleWait);
      if (!line) continue;
      const Words words = split(*line);
      if (words == Words{"quit"} || words == Words{"exit"}) break;
      try {
        obey(words);
      } catch (const UsageError& error) {
        print_line(error.what());
      }
      show_prompt();
    }
    if (test_) stop();
  }

 private:
  struct RunningTest {
    RunningTest(const Route& route, const Parameters& parameters, std::optional<Seconds> period)
        : run{route, parameters.plan, parameters.limit.value_or(Limit{})},
          rates{*route.node, period, "sent"} {}

    Run run;
    LiveRates rates;
  };

  static bool advance(RunningTest& test) {
    const bool goes_on = test.run.advance();
    test.rates.update(test.run.sent());
    return goes_on;
  }

  static void show_prompt() {
    if (::isatty(STDIN_FILENO) != 0) std::cout << "pollux-perf> " << std::flush;
  }

  void obey(const Words& words) {
    if (words.empty()) return;
    if (words == Words{"start"}) return start();
    if (words == Words{"stop"}) return stop();
    if (words == Words{"show", "stats"}) return show_stats();
    if (words == Words{"show", "config"}) return print_line(config());
    if (words == Words{"help"} || words == Words{"?"}) return print_line(kHelp);
    if (words[0] != "set") throw UsageError{"unknown command (try help)"};
    if (words.size() != 3) throw UsageError{"set takes a name and a value, as in: set size 64"};
    set(words[1], words[2]);
  }

  void start() {
    if (test_) throw UsageError{"a test is running already (try stop)"};
    test_ = std::make_unique<RunningTest>(route_, parameters_, stats_period_);
    print_line("started " + config());
  }

  void stop() {
    if (!test_) throw UsageError{"no test is running (try start)"};
    const Result& result = last_result_.emplace(test_->run.finish());
    test_.reset();
    show_result(result);
    check_promise(result);
  }

  void set(const std::string& name, const std::string& value) {
    set_parameter(parameters_, name, value);
    if (!test_) return print_line(config());
    stop();
    start();
  }

  void show_stats() const {
    if (test_) {
      print_progress(test_->run.sent(), test_->run.elapsed(), test_->run.round_trip());
    } else if (last_result_) {
      show_result(*last_result_);
    } else {
      print_line("sent 0 messages: no test has run yet (try start)");
    }
    print_counters(route_.node->counters());
  }

  static void show_result(const Result& result) {
    print_table_heading(result.plan);
    print_table_row(result);
  }

  [[nodiscard]] std::string config() const {
    return describe(parameters_.plan) + ", size " + std::to_string(parameters_.plan.size);
  }

  Route route_;
  Parameters parameters_;
  std::optional<Seconds> stats_period_;
  Input input_;
  std::unique_ptr<RunningTest> test_;
  std::optional<Result> last_result_;
};

}  // namespace

void run_prompt(const Route& route, const Options& options) { Prompt{route, options}.run(); }

}  // namespace pollux::perf
