#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace pollux {

/// `text` as one word of a shell command, in printable ASCII whatever it holds.
[[nodiscard]] inline std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:=@%";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos)
    return std::string{text};

  const auto is_literal = [](unsigned char code) {
    return code >= ' ' && code <= '~' && code != '\'' && code != '\\';
  };
  std::string word = std::ranges::all_of(text, is_literal) ? "'" : "$'";
  for (const char letter : text) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    const auto code = static_cast<unsigned char>(letter);
    word += is_literal(code) ? std::string{letter}
                             : std::string{'\\', 'x', kDigits[code >> 4U], kDigits[code & 15U]};
  }
  return word + "'";
}

}  // namespace pollux
