#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pollux::pmd {

/// The EAL's command line, without the program's name, read as `getopt_long` reads it.
class EalArguments {
 public:
  explicit EalArguments(std::vector<std::string> words) : words_{std::move(words)} {}

  [[nodiscard]] const std::vector<std::string>& words() const noexcept { return words_; }

  /// Options are spelt as on the command line: "-m", "--no-huge".
  [[nodiscard]] bool has_any(std::initializer_list<std::string_view> options) const;
  [[nodiscard]] std::vector<std::string> values(std::string_view option) const;
  /// Removes every use of `option`, and returns their values.
  [[nodiscard]] std::vector<std::string> take(std::string_view option);
  void add(std::initializer_list<std::string_view> words);

  /// What `-m` asks for.
  [[nodiscard]] std::optional<std::size_t> memory_bytes() const;

  /// The processors that `-l` names, as far as it can be read.
  [[nodiscard]] std::vector<unsigned> listed_cpus() const;

  /// Throws `UsageError` for what would make the EAL exit, or fail with a misleading reason.
  void check() const;

  /// Adds what lets the EAL start for any user, beside other processes. Overrides nothing.
  void add_defaults(bool hugepages_available);

 private:
  std::vector<std::string> words_;
};

/// The memory that the EAL gets unless `-m` says otherwise.
inline constexpr std::size_t kDefaultMemoryBytes = std::size_t{256} << 20U;

}  // namespace pollux::pmd
