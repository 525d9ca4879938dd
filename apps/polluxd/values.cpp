#include "values.hpp"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <limits>
#include <map>
#include <optional>
#include <string_view>

#include <pollux/error.hpp>

namespace pollux::polluxd {
namespace {

constexpr double kMostSeconds = 3600;

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto read = std::from_chars(text.begin(), text.end(), number);
  return read.ec == std::errc{} && read.ptr == text.end() ? std::optional{number} : std::nullopt;
}

[[noreturn]] void refuse(const std::string& flag, const std::string& text, const char* wanted) {
  throw UsageError{flag + " is '" + text + "': give " + wanted};
}

}  // namespace

std::size_t read_count(const std::string& flag, const std::string& text) {
  const auto count = number_in<std::size_t>(text);
  if (!count) refuse(flag, text, "a whole number, 0 or more");
  return *count;
}

std::uint16_t read_port(const std::string& flag, const std::string& text) {
  const auto port = number_in<std::uint16_t>(text);
  if (!port || *port == 0) refuse(flag, text, "a port from 1 to 65535");
  return *port;
}

std::size_t read_bytes(const std::string& flag, const std::string& text) {
  const std::map<std::string, unsigned> shifts{
      {"", 0}, {"KiB", 10}, {"MiB", 20}, {"GiB", 30}, {"TiB", 40}};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = number_in<std::size_t>(text.substr(0, digits));
  // Text that was pasted may have a no-break space.
  const auto shift =
      shifts.find(text.substr(std::min(text.find_first_not_of(" \u00a0", digits), text.size())));
  if (!count || shift == shifts.end() ||
      *count > std::numeric_limits<std::size_t>::max() >> shift->second) {
    refuse(flag, text, "a whole number of bytes, KiB, MiB, GiB or TiB, like \"32 GiB\"");
  }
  return *count << shift->second;
}

Duration read_seconds(const std::string& flag, const std::string& text) {
  if (const double seconds = number_in<double>(text).value_or(-1);
      seconds >= 0 && seconds <= kMostSeconds) {
    return std::chrono::round<Duration>(std::chrono::duration<double>{seconds});
  }
  refuse(flag, text, "seconds from 0 to 3600");
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is no other thread yet
gid_t read_group(const std::string& flag, const std::string& text) {
  if (const auto number = number_in<gid_t>(text)) return *number;
  const group* const known = getgrnam(text.c_str());
  if (known == nullptr) refuse(flag, text, "a group's name or number, or make it with groupadd");
  return known->gr_gid;
}

uid_t read_user(const std::string& text) {
  if (const auto number = number_in<uid_t>(text)) return *number;
  const passwd* const known = getpwnam(text.c_str());
  if (known == nullptr) refuse("the user", text, "the name or number of one that exists");
  return known->pw_uid;
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace pollux::polluxd
