#include "daemon.hpp"

#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <stdexcept>

namespace pollux::test {

Command portless_daemon() { return Command{POLLUXD} + "--no-pci -- --peer-timeout 60"; }

std::ostream& operator<<(std::ostream& out, const Holdings& holdings) {
  return out << holdings.descriptors << " descriptors, " << holdings.shared_mappings
             << " shared mappings, " << holdings.endpoints << " endpoints, " << holdings.mbufs
             << " mbufs";
}

Daemon::Daemon(const Command& command)
    : socket_{scratch_ / "run/polluxd.sock"}, command_{command + "--socket"} {
  fs::permissions(scratch_ / ".", fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::add);
  command_.push_back(socket_);
  restart();
}

void Daemon::restart() { process_.emplace(command_).await(kDaemonReady); }

void Daemon::stop() {
  process().signal(SIGTERM);
  const Ending ending = process().finish();
  INFO(ending.errors);
  CHECK(ending.status == 0);
  CHECK_FALSE(fs::exists(socket_));
}

fs::path Daemon::about(const char* what) {
  return fs::path{"/proc"} / std::to_string(process().id()) / what;
}

Holdings Daemon::holdings(const Node& observer) {
  const Survey survey = observer.survey().at(0);
  // Once this is answered, the daemon has closed the survey's file.
  static_cast<void>(observer.counters());
  Holdings holdings{.descriptors = names_in(about("fd")).size(),
                    .endpoints = survey.endpoints.size(),
                    .mbufs = survey.mbufs_in_use};
  std::istringstream maps{content_of(about("maps"))};
  for (std::string line; std::getline(maps, line);) {
    if (line.contains("memfd:pollux")) ++holdings.shared_mappings;
  }
  return holdings;
}

std::size_t Daemon::resident_bytes() {
  std::size_t reserved = 0;
  std::size_t resident = 0;
  std::ifstream{about("statm")} >> reserved >> resident;
  return resident * static_cast<std::size_t>(::getpagesize());
}

std::string await_text(Endpoint& endpoint) {
  std::array<Message, 1> message;
  const auto refuse = [](const Event& event) { throw std::runtime_error{to_string(event)}; };
  while (endpoint.receive_burst(message, refuse) == 0) {
    if (endpoint.wait(kEventually) != Status::ok) throw std::runtime_error{"no message came"};
  }
  return std::string{as_text(message[0].bytes())};
}

Event await_event(Endpoint& endpoint, Event::Kind kind) {
  std::optional<Event> found;
  while (!found) {
    if (endpoint.wait(kEventually) != Status::ok) throw std::runtime_error{"no such event came"};
    endpoint.poll([](const Message& /*message*/) {},
                  [&](const Event& event) {
                    if (event.kind == kind) found = event;
                  });
  }
  return *found;
}

void check_serves(Node node) {
  Endpoint from = node.open();
  Endpoint to = node.open();
  REQUIRE(from.send(Peer{to.address()}, as_bytes("hello")) == Status::ok);
  CHECK(await_text(to) == "hello");
}

}  // namespace pollux::test
