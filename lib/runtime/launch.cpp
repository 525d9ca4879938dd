#include "runtime/launch.hpp"

#include <pollux/error.hpp>
#include <pollux/node.hpp>

#include "pmd-glue/log.hpp"
#include "runtime/launched_host.hpp"

namespace pollux {
namespace {

std::shared_ptr<channel::Host> announced(const std::shared_ptr<runtime::LaunchedHost>& host) {
  pmd::log(pmd::Severity::info, host->summary());
  return host;
}

}  // namespace

std::shared_ptr<channel::Host> runtime::launch_daemon_host(const Settings& settings) {
  if (settings.progress == Progress::inlined) {
    throw UsageError{"a daemon has no application to poll for it: drop --progress inline"};
  }
  Settings dedicated = settings;
  dedicated.progress = Progress::dedicated;
  return announced(
      std::make_shared<LaunchedHost>(dedicated, check_values(settings), pmd::Ports::optional));
}

Node Node::launch(const Settings& settings) {
  return Node{announced(std::make_shared<runtime::LaunchedHost>(
                  settings, runtime::check_for_launch(settings), pmd::Ports::required)),
              settings.arguments};
}

Node Node::start(const Settings& settings) {
  if (!settings.eal.empty()) return launch(settings);
  runtime::check_for_attach(settings);
  return attach(settings.socket, settings.arguments);
}

}  // namespace pollux
