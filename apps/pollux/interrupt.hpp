#pragma once

#include <chrono>

namespace pollux::tool {

/// The longest that a command sleeps without looking for an interrupt.
inline constexpr std::chrono::milliseconds kInterruptDelay{100};

/// From now on, no signal that a user or a limit commonly causes skips the destructors.
void catch_interrupts();

/// Whether SIGINT, SIGTERM or SIGHUP has come.
[[nodiscard]] bool is_interrupted() noexcept;
/// Throws `Error` if so.
void throw_if_interrupted();

}  // namespace pollux::tool
