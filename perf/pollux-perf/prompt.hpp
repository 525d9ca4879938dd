#pragma once

#include "options.hpp"
#include "run.hpp"

namespace pollux::perf {

/// Obeys commands from stdin until `quit`, its end or an interrupt. Traffic runs while it waits.
/// Throws `Error` if the server goes or a promise is broken.
void run_prompt(const Route& route, const Options& options);

}  // namespace pollux::perf
