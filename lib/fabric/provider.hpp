#pragma once

#include <pollux/pollux.hpp>

namespace pollux::fabric {

/// The node that the provider's settings describe.
struct Home {
  /// Launches the process's one engine the first time, or attaches anew. Throws `Error`.
  [[nodiscard]] static Home start();

  Node node;
  /// Whether large messages go from and to the application's own buffers.
  bool works_in_place;
};

}  // namespace pollux::fabric
