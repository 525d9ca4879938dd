#pragma once

#include <cstdio>
#include <string>

#include "base/pinned.hpp"

namespace pollux::pmd {

/// Takes over DPDK's log for the rest of the process. It reaches stderr only if `verbose`.
void capture_log(bool verbose);

/// The first errors that DPDK has reported since the last call, as part of one line.
[[nodiscard]] std::string take_logged_errors();

/// While it lives, what this thread prints to stdout is dropped, and what it prints to stderr
/// counts as a logged error: the EAL writes its usage and some of its complaints past its own log.
/// Other threads print as before.
class ConsoleCapture : Pinned {
 public:
  ConsoleCapture();
  ~ConsoleCapture();
};

}  // namespace pollux::pmd
