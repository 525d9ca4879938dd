#include "pmd-glue/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdlib>
#include <memory>

namespace pollux::pmd {
namespace {

/// Outside spdlog's registry, whose loggers and levels are the application's. Never destroyed, as a
/// node may be a static object.
spdlog::logger& logger() {
  static spdlog::logger& instance = []() -> spdlog::logger& {
    auto* made = new spdlog::logger{"pollux", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    if (const char* level = std::getenv("SPDLOG_LEVEL"); level != nullptr && *level != '\0') {
      made->set_level(spdlog::level::from_str(level));
    }
    return *made;
  }();
  return instance;
}

}  // namespace

void log(Severity severity, std::string_view line) {
  switch (severity) {
    case Severity::debug: return logger().debug(line);
    case Severity::info: return logger().info(line);
    case Severity::warning: return logger().warn(line);
  }
}

}  // namespace pollux::pmd
