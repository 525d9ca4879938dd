#pragma once

#include <string>

namespace pollux::test {

/// Marks the running test as skipped. An assertion that has failed still fails it.
void mark_skipped(std::string reason);

}  // namespace pollux::test

/// Leaves a test case that cannot run here, which is then listed with its reason.
#define SKIP(reason) return ::pollux::test::mark_skipped(reason)
