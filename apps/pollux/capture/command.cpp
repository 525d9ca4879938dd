#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <memory>
#include <thread>

#include <pollux/error.hpp>

#include "capture/feed.hpp"
#include "capture/output.hpp"
#include "capture/pcapng.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "interrupt.hpp"
#include "runtime/checked_settings.hpp"

namespace pollux::capture {
namespace {

using Time = std::chrono::steady_clock::time_point;

/// A ring holds this long's frames at 25 Gb/s.
constexpr std::chrono::milliseconds kRound{10};
constexpr std::size_t kWriteBytes = std::size_t{256} << 10U;
/// An Ethernet header.
constexpr std::uint64_t kLeastSnapLength = 14;

struct Options {
  std::string path;
  std::uint64_t count = UINT64_MAX;
  Duration seconds = kForever;
  std::uint64_t snap_length = channel::kLargestCaptured;
};

class Recording {
 public:
  // The feed comes first, so that a refused capture leaves an older file alone.
  Recording(const Options& options, const std::string& socket)
      : options_{options},
        feed_{socket, options.snap_length},
        output_{options.path},
        file_{feed_.interfaces(), options.snap_length} {}

  void run() {
    const Time start = Time::clock::now();
    flush();
    tool::say("capturing");
    for (Time round = start; wants_more();) {
      std::this_thread::sleep_until(round + kRound);
      round = Time::clock::now();
      const bool is_last = tool::is_interrupted() || round - start >= options_.seconds;
      try {
        feed_.catch_up();
      } catch (const Error&) {
        save_frames();
        throw;
      }
      save_frames();
      if (is_last) return;
    }
  }

  void report() const {
    // What is missed after the last frame that was asked for is no loss.
    tool::say(fmt::format("{} captured, {} missed", tool::count_of(captured_, "frame"),
                          captured_ == options_.count ? missed_between_ : feed_.missed()));
  }

 private:
  [[nodiscard]] bool wants_more() const noexcept {
    return has_reader_ && captured_ < options_.count;
  }

  void save_frames() {
    const std::function<void(const Frame&)> save = [this](const Frame& frame) {
      file_.add(frame);
      ++captured_;
      missed_between_ += frame.missed_before;
    };
    while (wants_more() && feed_.take(save)) {
      if (file_.bytes().size() >= kWriteBytes) flush();
    }
    flush();
  }

  void flush() {
    has_reader_ = has_reader_ && output_.write(file_.bytes());
    file_.clear();
  }

  const Options& options_;
  Feed feed_;
  Output output_;
  Pcapng file_;
  std::uint64_t captured_ = 0;
  std::uint64_t missed_between_ = 0;
  bool has_reader_ = true;
};

void record(const Options& options, const Settings& settings) {
  if (!settings.eal.empty()) {
    throw UsageError{"capture shows a daemon's frames: drop the EAL arguments"};
  }
  runtime::check_for_attach(settings);
  if (options.path == kStandardOutput && ::isatty(STDOUT_FILENO) == 1) {
    throw UsageError{"pcapng is not for a terminal: name a file, or pipe it to a reader"};
  }
  Recording recording{options, settings.socket};
  try {
    recording.run();
  } catch (const Error&) {
    recording.report();
    throw;
  }
  recording.report();
}

CLI::Option* add_number(CLI::App& command, const std::string& flag, std::uint64_t& value,
                        std::uint64_t least, std::uint64_t most, const std::string& help) {
  const auto set = [&value, flag, least, most](const std::string& text) {
    const char* const end = text.data() + text.size();
    const std::from_chars_result read = std::from_chars(text.data(), end, value);
    if (read.ec != std::errc{} || read.ptr != end || value < least || value > most) {
      throw UsageError{fmt::format("{} is {}: give a whole number from {} to {}", flag,
                                   tool::quote(text), least, most)};
    }
  };
  return command.add_option_function<std::string>(flag, set, help);
}

}  // namespace
}  // namespace pollux::capture

void pollux::tool::add_capture(CLI::App& app, const Settings& settings) {
  const auto options = std::make_shared<capture::Options>();
  CLI::App& command = *app.add_subcommand("capture", "Save the daemon's frames as pcapng");
  command.add_option("FILE", options->path, "Where to write, or - for stdout")->required();
  capture::add_number(command, "--count", options->count, 1, INT64_MAX,
                      "End after this many frames")
      ->type_name("N");
  add_seconds(command, "--seconds", options->seconds, 0.01, "End after this time");
  capture::add_number(command, "--snap-length", options->snap_length, capture::kLeastSnapLength,
                      channel::kLargestCaptured, "Keep this much of each frame (default: all)")
      ->type_name("BYTES");
  command.callback([options, &settings] { capture::record(*options, settings); });
}
