#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include <csignal>
#include <exception>
#include <iostream>

#include <pollux/error.hpp>
#include <pollux/node.hpp>

#include "options.hpp"
#include "runtime/launch.hpp"
#include "service/listener.hpp"
#include "service/server.hpp"

namespace pollux::polluxd {
namespace {

/// Each client takes some, and the usual soft limit is there for `select`, which nothing here uses.
void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::string addresses_of(const Node& node) {
  std::string list;
  for (const Ipv4 address : node.addresses())
    list += (list.empty() ? "" : ", ") + to_string(address);
  return list;
}

void serve(const Options& options) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("polluxd"));
  // The log's reader may go away.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  allow_all_descriptors();

  boost::asio::io_context io{1};
  boost::asio::signal_set signals{io, SIGTERM, SIGINT};
  // First, so that a second daemon leaves the ports of the first alone.
  service::Listener listener{io, options.settings.socket, options.socket_group};
  const std::shared_ptr<channel::Host> host = runtime::launch_daemon_host(options.settings);
  service::Server server{io, host, options.policy};

  listener.start([&](Descriptor client) { server.adopt(std::move(client)); });
  signals.async_wait([&](const boost::system::error_code& /*error*/, int /*signal*/) {
    listener.close();
    spdlog::info("draining; a second signal ends that");
    signals.async_wait(
        [&](const boost::system::error_code& /*error*/, int /*signal*/) { io.stop(); });
    server.drain(options.drain_timeout, [&] { io.stop(); });
  });
  spdlog::info("ready at {} for {}", options.settings.socket, addresses_of(Node{host}));
  io.run();
}

}  // namespace
}  // namespace pollux::polluxd

int main(int argc, char** argv) try {
  const auto options = pollux::polluxd::Options::parse(argc, argv);
  if (options.text) {
    std::cout << *options.text;
  } else {
    pollux::polluxd::serve(options);
  }
  return 0;
} catch (const pollux::UsageError& error) {
  std::cerr << "polluxd: " << error.what() << '\n';
  return 2;
} catch (const std::exception& error) {
  std::cerr << "polluxd: " << error.what() << '\n';
  return 1;
}
