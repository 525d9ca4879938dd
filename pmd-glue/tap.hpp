#pragma once

#include <cstddef>
#include <vector>

#include "base/pinned.hpp"
#include "pmd-glue/devargs.hpp"
#include "pmd-glue/quirks.hpp"

namespace pollux::pmd {

/// Checks and completes `devargs` for frames of up to `max_frame` bytes. Throws `UsageError`.
[[nodiscard]] Quirks prepare_tap(Devargs& devargs, std::size_t max_frame);

/// Checks that this process can open a tap. Throws `Error`.
void check_tap_device(const Devargs& devargs);

/// Makes every real-time signal look taken while it lives, which must be until taps have started.
///
/// A tap that finds a free signal has the kernel send it for each frame, and reads only once it has
/// been handled. It would interrupt the application's threads, or never come if they block it as
/// Pollux's do. A tap that finds none reads in every burst.
class SignalsWithheld : Pinned {
 public:
  SignalsWithheld();
  ~SignalsWithheld();

 private:
  std::vector<int> signals_;
};

}  // namespace pollux::pmd
