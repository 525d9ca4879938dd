#include "runtime/launch.hpp"

#include <pollux/error.hpp>
#include <pollux/node.hpp>

#include "pmd-glue/host/choice.hpp"
#include "pmd-glue/log.hpp"
#include "runtime/launched_host.hpp"

namespace pollux {
namespace {

std::vector<std::string> eal_arguments_for(const Settings& settings,
                                           const std::vector<Subnet>& subnets) {
  if (settings.interface.empty()) return settings.eal;
  std::vector<pmd::host::Wish> wishes;
  wishes.reserve(settings.interface.size());
  for (std::size_t i = 0; i < settings.interface.size(); ++i)
    wishes.push_back({settings.interface[i], subnets.at(i).host});
  const pmd::host::Choice choice =
      pmd::host::choose_ports(pmd::host::Machine::here(), wishes, settings.eal, settings.mtu);
  pmd::log(pmd::Severity::info, choice.summary);
  return choice.eal;
}

std::shared_ptr<channel::Host> launch_host(Settings settings, const std::vector<Subnet>& subnets,
                                           pmd::Ports ports) {
  settings.eal = eal_arguments_for(settings, subnets);
  auto host = std::make_shared<runtime::LaunchedHost>(settings, subnets, ports);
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
  return launch_host(dedicated, check_values(settings), pmd::Ports::optional);
}

Node Node::launch(const Settings& settings) {
  return Node{launch_host(settings, runtime::check_for_launch(settings), pmd::Ports::required),
              settings.arguments};
}

Node Node::start(const Settings& settings) {
  if (!settings.eal.empty() || !settings.interface.empty()) return launch(settings);
  runtime::check_for_attach(settings);
  return attach(settings.socket, settings.arguments);
}

}  // namespace pollux
