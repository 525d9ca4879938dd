#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include <pollux/settings.hpp>

#include "service/policy.hpp"

namespace pollux::polluxd {

/// All that the command line and the configuration file say. Each field has the name of its flag.
struct Options {
  /// A flag wins over the file's key of the same name. Throws `UsageError`.
  [[nodiscard]] static Options parse(int argc, const char* const* argv);

  /// Set if the program is only to print it.
  std::optional<std::string> text;
  /// With `socket` filled in.
  Settings settings;
  std::optional<gid_t> socket_group;
  Duration drain_timeout = std::chrono::seconds{5};
  service::Policy policy;
};

}  // namespace pollux::polluxd
