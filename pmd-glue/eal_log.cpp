#include "pmd-glue/eal_log.hpp"

#include <rte_log.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <string_view>
#include <utility>

namespace pollux::pmd {
namespace {

/// The first errors name the cause; later ones only repeat that something failed.
constexpr std::size_t kErrorsShown = 2;
constexpr std::size_t kErrorBytesKept = 1024;

struct Capture {
  std::FILE* const real_stdout = stdout;
  std::FILE* const real_stderr = stderr;
  std::atomic<bool> verbose{false};
  std::mutex mutex;
  std::string errors;
};

Capture& capture() {
  // Never destroyed: the EAL's threads outlive static objects.
  static Capture& instance = *new Capture;
  return instance;
}

thread_local bool capturing_console = false;

void record(std::string_view text, bool is_error) {
  if (capture().verbose) (void)std::fwrite(text.data(), 1, text.size(), capture().real_stderr);
  if (!is_error) return;
  const std::scoped_lock lock{capture().mutex};
  if (capture().errors.size() < kErrorBytesKept) capture().errors += text;
}

void write_log(std::string_view text) {
  record(text, rte_log_cur_msg_loglevel() <= static_cast<int>(RTE_LOG_ERR));
}

void write_stdout(std::string_view text) {
  if (!capturing_console) (void)std::fwrite(text.data(), 1, text.size(), capture().real_stdout);
}

void write_stderr(std::string_view text) {
  if (capturing_console) return record(text, true);
  (void)std::fwrite(text.data(), 1, text.size(), capture().real_stderr);
}

/// Never closed, as another thread may be about to use it. Unbuffered, so that `Write` runs on the
/// thread that printed.
template <void (*Write)(std::string_view)>
std::FILE* stream_to() {
  static std::FILE* const stream = [] {
    const auto write = [](void*, const char* text, std::size_t size) {
      Write({text, size});
      return static_cast<ssize_t>(size);
    };
    std::FILE* opened = fopencookie(nullptr, "w", {.write = write});
    std::setvbuf(opened, nullptr, _IONBF, 0);
    return opened;
  }();
  return stream;
}

std::string_view without_decoration(std::string_view line) {
  for (const std::string_view prefix : {"EAL: ", "FATAL: ", "pollux: "}) {
    if (line.starts_with(prefix)) line.remove_prefix(prefix.size());
  }
  if (const std::size_t function = line.find("(): "); function != std::string_view::npos) {
    line.remove_prefix(function + 4);
  }
  return line.substr(0, line.find_last_not_of(". !") + 1);
}

}  // namespace

void capture_log(bool verbose) {
  capture().verbose = verbose;
  rte_openlog_stream(stream_to<write_log>());
}

std::string take_logged_errors() {
  std::unique_lock lock{capture().mutex};
  const std::string errors = std::exchange(capture().errors, {});
  lock.unlock();

  std::string summary;
  std::size_t shown = 0;
  for (std::string_view rest = errors; !rest.empty() && shown < kErrorsShown;) {
    const std::size_t end = std::min(rest.find('\n'), rest.size() - 1);
    const std::string_view line = without_decoration(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(end + 1);
    if (line.empty() || summary.contains(line)) continue;
    summary.append(shown++ == 0 ? "" : "; ").append(line);
  }
  return summary;
}

ConsoleCapture::ConsoleCapture() {
  capture();  // Notes the real streams.
  capturing_console = true;
  stdout = stream_to<write_stdout>();
  stderr = stream_to<write_stderr>();
}

ConsoleCapture::~ConsoleCapture() {
  stdout = capture().real_stdout;
  stderr = capture().real_stderr;
  capturing_console = false;
}

}  // namespace pollux::pmd
