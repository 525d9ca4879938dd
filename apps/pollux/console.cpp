#include "console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include <pollux/error.hpp>

namespace pollux::tool {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

/// Text may come from a peer, and must not steer the terminal.
std::string without_controls(std::string_view text) {
  std::string plain;
  unsigned char before = 0;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_c1 = before == 0xc2 && code >= 0x80 && code < 0xa0;
    if (is_c1) plain.pop_back();
    plain += is_c1 || code < 0x20 || code == 0x7f ? '?' : letter;
    before = code;
  }
  return plain;
}

/// A stderr that has gone is no reason to stop work.
void write_to_stderr(const std::string& text) {
  static_cast<void>(std::fputs(text.c_str(), stderr));
}

}  // namespace

std::string quote(std::string_view name) { return fmt::format("{:?}", name); }

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return;
  throw Error{"cannot write to stdout: " + std::generic_category().message(errno)};
}

void say(std::string_view text) {
  write_to_stderr(
      fmt::format("{}pollux: {}\n", on_terminal() ? kClearLine : "", without_controls(text)));
}

bool on_terminal() noexcept { return ::isatty(STDERR_FILENO) == 1; }

void show_status(std::string_view text) {
  // A line that wrapped could not be cleared.
  if (winsize size{}; ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    text = text.substr(0, size.ws_col - 1U);
  }
  write_to_stderr(fmt::format("{}{}", kClearLine, text));
}

}  // namespace pollux::tool
