#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>

#include <iostream>
#include <optional>
#include <string>
#include <utility>

#include "tests/support/skip.hpp"

namespace pollux::test {
namespace {

std::optional<std::string> skip_reason;

/// Prints one line for each test, which `tests/run` counts.
class Verdicts : public Catch::TestEventListenerBase {
 public:
  using TestEventListenerBase::TestEventListenerBase;

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    const std::optional<std::string> reason = std::exchange(skip_reason, std::nullopt);
    const std::string& name = stats.testInfo.name;
    if (!stats.totals.assertions.allOk()) {
      std::cout << "FAIL " << name;
    } else if (reason) {
      std::cout << "SKIP " << name << ": " << *reason;
    } else {
      std::cout << "PASS " << name;
    }
    std::cout << '\n' << std::flush;  // The next test may crash.
  }
};

CATCH_REGISTER_LISTENER(Verdicts)

}  // namespace

void mark_skipped(std::string reason) { skip_reason = std::move(reason); }

}  // namespace pollux::test
