#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pmd-glue/host/machine.hpp"

namespace pollux::tool::doctor {

enum class Verdict : std::uint8_t {
  ok,
  advice,   ///< Pollux runs, and could do better or more.
  problem,  ///< Something that was set up for Pollux cannot work.
};

struct Finding {
  Verdict verdict = Verdict::ok;
  std::string topic;
  std::string text;
  /// For a shell. Every finding but `ok` has one.
  std::string command;
};

/// Where a daemon answers, programs need no port of their own, so the host has no `problem`.
[[nodiscard]] std::vector<Finding> examine(const pmd::host::Machine& machine, bool daemon_answers);

[[nodiscard]] std::string as_report(const std::vector<Finding>& findings);

}  // namespace pollux::tool::doctor
