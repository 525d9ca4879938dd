#pragma once

#include <string>
#include <string_view>

#include "base/pinned.hpp"
#include "process.hpp"

namespace pollux::test {

/// Why a test is skipped when a `Namespace` is not possible.
inline constexpr auto kNoNamespaces = "making network namespaces needs root";

/// A network namespace. It lasts as long as a process that waits in it, so none outlives the tests.
class Namespace : Pinned {
 public:
  /// Whether this user may make one.
  [[nodiscard]] static bool possible();

  Namespace();

  /// What `ip` takes after `netns`.
  [[nodiscard]] std::string id() const { return std::to_string(holder_.id()); }

  /// The command that runs `program` in here.
  [[nodiscard]] Command enter(const Command& program = {}) const;

  /// Runs the words of `command` in here, and returns its output. Throws if it fails.
  std::string must_run(std::string_view command) const;  // NOLINT(modernize-use-nodiscard)
  /// The same with `input` on stdin, as `ip -batch -` and `nft -f -` want it.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::string must_run(std::string_view command, std::string_view input) const;

 private:
  Process holder_;
};

}  // namespace pollux::test
