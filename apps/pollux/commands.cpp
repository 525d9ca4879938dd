#include "commands.hpp"

#include <fmt/format.h>

#include <pollux/error.hpp>

namespace pollux::tool {

void add_seconds(CLI::App& command, const std::string& flag, Duration& value, double least,
                 const std::string& help) {
  const auto set = [&value, flag, least](double seconds) {
    constexpr double kMost = 86400;
    if (!(seconds >= least && seconds <= kMost)) {
      throw UsageError{fmt::format("{} is {}: give {} to {} seconds", flag, seconds, least, kMost)};
    }
    value = std::chrono::round<Duration>(std::chrono::duration<double>{seconds});
  };
  command.add_option_function<double>(flag, set, help)->type_name("SECONDS");
}

}  // namespace pollux::tool
