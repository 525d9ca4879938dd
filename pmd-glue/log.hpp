#pragma once

#include <cstdint>
#include <string_view>

namespace pollux::pmd {

enum class Severity : std::uint8_t { debug, info, warning };

/// Writes one line to stderr, if `SPDLOG_LEVEL` lets it. Not for the data path.
void log(Severity severity, std::string_view line);

}  // namespace pollux::pmd
