#pragma once

namespace pollux::perf {

/// From now on SIGINT and SIGTERM only make `interrupted()` true.
void catch_interrupts();
[[nodiscard]] bool interrupted() noexcept;

}  // namespace pollux::perf
