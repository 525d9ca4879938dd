#include "provider.hpp"

#include <rdma/fabric.h>
#include <rdma/providers/fi_prov.h>

#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "fabric.hpp"
#include "info.hpp"

namespace pollux::fabric {
namespace {

// libfabric writes to it.
fi_provider provider{.version = FI_VERSION(POLLUX_MAJOR, POLLUX_MINOR),
                     .fi_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
                     .name = kName,
                     .getinfo = get_info,
                     .fabric = [](fi_fabric_attr* /*attributes*/, fid_fabric** fabric,
                                  void* context) { return open<Fabric>(fabric, context); },
                     .cleanup = [] {}};

Settings read_settings() {
  char* given = nullptr;
  fi_param_get_str(&provider, "args", &given);
  std::istringstream text{given != nullptr ? given : ""};
  const std::vector<std::string> words{std::istream_iterator<std::string>{text}, {}};
  std::vector<const char*> argv{kName};
  for (const std::string& word : words) argv.push_back(word.c_str());
  Settings settings = Settings::parse(static_cast<int>(argv.size()), argv.data());
  if (!settings.arguments.empty()) {
    throw UsageError{"FI_POLLUX_ARGS has the unknown word '" + settings.arguments.front() +
                     "': give the EAL's arguments, then '--', then Pollux's"};
  }
  return settings;
}

}  // namespace

Home Home::start() {
  const Settings settings = read_settings();
  if (settings.eal.empty() && settings.interface.empty()) return {Node::start(settings), false};
  // DPDK starts only once, and the application may open another domain after closing this one.
  static const Node launched = Node::launch(settings);
  int zero_copy = 1;
  if (fi_param_get_bool(&provider, "zero_copy", &zero_copy) == -FI_EINVAL) {
    throw UsageError{"FI_POLLUX_ZERO_COPY is neither true nor false: give 1 or 0"};
  }
  return {launched, zero_copy != 0};
}

}  // namespace pollux::fabric

extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini() {
  using pollux::fabric::provider;
  fi_param_define(
      &provider, "args", FI_PARAM_STRING,
      "Launches an engine in this process, from a Pollux command line: \"EAL-ARGUMENTS -- "
      "--address IP/PREFIX\", or "
      "\"--interface NAME --address IP/PREFIX\". (default: attach to polluxd at POLLUX_SOCKET)");
  fi_param_define(&provider, "zero_copy", FI_PARAM_BOOL,
                  "With a launched engine, moves large messages straight between the application's "
                  "buffers. (default: true)");
  return &provider;
}
