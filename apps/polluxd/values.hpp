#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include <pollux/options.hpp>

/// Each reads the text of a setting, or throws a `UsageError` that says what to give instead.
namespace pollux::polluxd {

[[nodiscard]] std::size_t read_count(const std::string& flag, const std::string& text);
[[nodiscard]] std::uint16_t read_port(const std::string& flag, const std::string& text);
/// "4096", "512 MiB" or "32GiB".
[[nodiscard]] std::size_t read_bytes(const std::string& flag, const std::string& text);
[[nodiscard]] Duration read_seconds(const std::string& flag, const std::string& text);
/// These take a name or a number.
[[nodiscard]] gid_t read_group(const std::string& flag, const std::string& text);
[[nodiscard]] uid_t read_user(const std::string& text);

}  // namespace pollux::polluxd
