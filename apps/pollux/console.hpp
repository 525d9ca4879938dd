#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pollux::tool {

/// In double quotes, with escapes for whatever is not printable UTF-8.
[[nodiscard]] std::string quote(std::string_view name);

/// "1 file", "2 files".
[[nodiscard]] std::string count_of(std::size_t count, std::string_view noun);

/// Writes to stdout at once. Throws `Error`.
void print(std::string_view text);

/// Writes exactly one line to stderr, whatever `text` holds. Any thread may call it.
void say(std::string_view text);

[[nodiscard]] bool on_terminal() noexcept;

/// Shows a line on the terminal until the next call of this or of `say`.
void show_status(std::string_view text);

}  // namespace pollux::tool
