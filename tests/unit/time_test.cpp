#include "base/time.hpp"

#include <catch2/catch.hpp>

namespace pollux {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a deadline too far away to hold is never", "[time]") {
  const Instant now{5s};
  CHECK((deadline_after(now, 1s) == Instant{6s}));
  CHECK((deadline_after(now, kForever) == kNever));
  CHECK((deadline_after(now, kForever - 4s) == kNever));
}

}  // namespace
}  // namespace pollux
