#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

#include "commands.hpp"
#include "console.hpp"
#include "interrupt.hpp"
#include "stat/views.hpp"

namespace pollux::tool {
namespace {

using namespace std::chrono_literals;

struct StatOptions {
  bool json = false;
  bool prometheus = false;
  Duration interval = 1s;
};

/// What of `text` fits the terminal, after the codes that clear it.
std::string as_screen(const std::string& text) {
  winsize size{};
  const bool known = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 2;
  const std::ptrdiff_t lines = std::ranges::count(text, '\n');
  const std::ptrdiff_t shown =
      known && std::cmp_greater_equal(lines, size.ws_row) ? size.ws_row - 2 : lines;
  std::size_t end = 0;
  for (std::ptrdiff_t line = 0; line < shown; ++line) end = text.find('\n', end) + 1;
  return "\x1b[H\x1b[J" + text.substr(0, end) +
         (shown < lines ? fmt::format("and {} more lines\n", lines - shown) : "");
}

void show_tables(const Node& node, Duration interval) {
  const bool live = ::isatty(STDOUT_FILENO) == 1;
  std::vector<Survey> before = node.survey();
  auto taken_at = std::chrono::steady_clock::now();
  // The first table comes soon, whatever the interval.
  for (Duration pause = live ? std::min<Duration>(interval, 200ms) : interval;; pause = interval) {
    while (!is_interrupted() && std::chrono::steady_clock::now() < taken_at + pause) {
      std::this_thread::sleep_until(
          std::min(taken_at + pause, std::chrono::steady_clock::now() + kInterruptDelay));
    }
    if (live && is_interrupted()) return;
    throw_if_interrupted();
    std::vector<Survey> surveys = node.survey();
    const auto now = std::chrono::steady_clock::now();
    const std::string table = views::as_table(surveys, before, now - std::exchange(taken_at, now));
    if (!live) return print(table);
    print(as_screen(table));
    before = std::move(surveys);
  }
}

}  // namespace

void add_stat(CLI::App& app, const GetNode& get_node) {
  const auto options = std::make_shared<StatOptions>();
  CLI::App& command = *app.add_subcommand("stat", "Show what the daemon's engines are doing");
  CLI::Option* const json = command.add_flag("--json", options->json, "Print one JSON object");
  command
      .add_flag("--prometheus", options->prometheus, "Print metrics in Prometheus's text format")
      ->excludes(json);
  add_seconds(command, "--interval", options->interval, 0.01,
              "What the table's rates are taken over (default: 1)");
  command.callback([options, get_node] {
    const Node node = get_node();
    if (options->json) return print(views::as_json(node.survey()));
    if (options->prometheus) return print(views::as_metrics(node.survey()));
    show_tables(node, options->interval);
  });
}

}  // namespace pollux::tool
