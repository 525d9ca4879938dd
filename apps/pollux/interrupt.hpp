#pragma once

namespace pollux::tool {

/// From now on, no signal that a user or a limit commonly causes skips the destructors.
void catch_interrupts();

/// Throws `Error` once SIGINT, SIGTERM or SIGHUP has come.
void throw_if_interrupted();

}  // namespace pollux::tool
