#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <deque>
#include <thread>

#include "daemon.hpp"
#include "programs.hpp"
#include "rogue.hpp"
#include "tests/support/skip.hpp"

namespace pollux::test {
namespace {

Command daemon_at(const fs::path& socket) {
  Command command = portless_daemon() + "--socket";
  command.push_back(socket);
  return command;
}

Ending check_config(const std::string& content, const std::string& flags = "") {
  const Scratch scratch;
  return run(Command{POLLUXD, "--check", "--config", scratch.file("my.toml", content)} + flags);
}

TEST_CASE("polluxd takes its sample file", "[daemon]") {
  const Ending ending = check_config(content_of(SAMPLE_CONFIG));

  CHECK(ending.status == 0);
  CHECK(ending.output ==
        "eal: -l 0-1 --no-pci\naddress: \nsocket: /run/pollux/polluxd.sock\n"
        "each user: 512 clients, 4096 endpoints, 34359738368 bytes, ports 1024 to 65535\n"
        "user 0: 512 clients, 4096 endpoints, 34359738368 bytes, ports 1 to 65535\n");
}

TEST_CASE("polluxd's flags win over its file, and a user's table over both", "[daemon]") {
  const Ending ending = check_config(
      "\xef\xbb\xbf"
      "eal = ['--no-pci']\r\naddress = ['192.0.2.1/24', '192.0.2.2/24']\r\nsocket = '-- a b'\r\n"
      "clients = 3\r\nfirst_port = 2000\r\nmemory = 4096\r\n"
      "[user.1000]\r\nendpoints = 7\r\nmemory = '2\u00a0MiB'\r\n",
      "--address=192.0.2.9/24 --clients 5 --endpoints 6");

  INFO(ending.errors);
  CHECK(ending.output ==
        "eal: --no-pci\naddress: 192.0.2.9/24\nsocket: -- a b\n"
        "each user: 5 clients, 6 endpoints, 4096 bytes, ports 2000 to 65535\n"
        "user 1000: 5 clients, 7 endpoints, 2097152 bytes, ports 2000 to 65535\n");
}

TEST_CASE("polluxd names the line of a fault in its file", "[daemon]") {
  const auto [lines, words] = GENERATE(table<std::string, std::string>({
      {"colour = 1", ":2: there is no key 'colour'"},
      {"config = 'other'", ":2: there is no key 'config'"},
      {"'mtu=1500' = 1", ":2: there is no key 'mtu=1500'"},
      {"mtu = 10", ":2: --mtu is 10: give"},
      {"mtu = [1500, 9000]", ":2: mtu takes one"},
      {"idle = spin", ":2: "},
      {"eal = '-l 0'", ":2: eal is no list"},
      {"address = ['castor']", ":2: --address 'castor'"},
      {"socket = ''", ":2: socket is empty"},
      {"socket-group = 'no such'", ":2: --socket-group is 'no such'"},
      {"clients = -1", ":2: --clients is '-1'"},
      {"memory = '1 GB'", ":2: --memory is '1 GB'"},
      {"memory = '99999999 TiB'", ":2: --memory"},
      {"drain-timeout = nan", ":2: --drain-timeout"},
      {"last-port = 70000", ":2: --last-port is '70000'"},
      {"last-port = 80", ":2: first-port 1024 is above last-port 80"},
      {"last-port = 2000\nlast_port = 3000", ":3: last-port is given twice"},
      {"[quota]", ":2: there is no table 'quota'"},
      {"[user]\nclients = 1", ":3: this names no user's table"},
      {"[user.'no such']", ":2: the user is 'no such'"},
      {"[user.root]\n[user.0]", ":3: user 0 has a table"},
      {"[user.root]\nmtu = 1500", ":3: a user has no key 'mtu'"},
  }));
  check_refusal(check_config("# A comment.\n" + lines), 2, "my.toml" + words);
}

TEST_CASE("polluxd refuses a wrong command line", "[daemon]") {
  const Scratch scratch;
  const Command command = daemon_at(scratch / "socket");

  check_refusal(run(command + "--colour"), 2, "--colour");
  check_refusal(run(command + "--progress inline"), 2, "--progress");
  check_refusal(run(command + "--config" + (scratch / "none").string()), 2, "No such file");
  check_refusal(run(command + "--config" + (scratch / ".").string()), 2, "directory");
  check_refusal(run(daemon_at(scratch / std::string(200, 'x'))), 2, "--socket");
  check_refusal(run(Command{POLLUXD, "--socket", scratch / "socket"}), 2, "no EAL arguments");
  CHECK_FALSE(fs::exists(scratch / "socket"));
  CHECK_THAT(run({POLLUXD, "--help"}).output,
             Catch::Contains("--first-port") && Catch::Contains("--mtu"));
}

TEST_CASE("polluxd's socket is for its user and group, whatever the umask", "[daemon]") {
  Command command{"sh", "-c", GENERATE("umask 0; exec \"$@\"", "umask 77; exec \"$@\""), "sh"};
  std::ranges::copy(portless_daemon(), std::back_inserter(command));
  Daemon daemon{command};

  CHECK(fs::status(daemon.socket()).permissions() == fs::perms{0660});
  CHECK(fs::status(fs::path{daemon.socket()}.parent_path()).permissions() == fs::perms{0755});
  daemon.process().signal(SIGINT);
  CHECK(daemon.process().finish().status == 0);
}

TEST_CASE("polluxd never takes a live daemon's socket", "[daemon]") {
  Daemon first;

  check_refusal(run(daemon_at(first.socket())), 1, "another polluxd");
  REQUIRE(fs::remove(first.socket() + ".lock"));
  check_refusal(run(daemon_at(first.socket())), 1, "in use");

  check_serves(first.attach());
  first.stop();
}

TEST_CASE("of daemons that start at once on a stale socket, one runs", "[daemon]") {
  Daemon stale;
  stale.process().signal(SIGKILL);
  stale.process().finish();
  REQUIRE(fs::is_socket(stale.socket()));

  std::deque<Process> rivals;
  while (rivals.size() < 4) rivals.emplace_back(daemon_at(stale.socket()));

  int running = 0;
  for (Process& rival : rivals) {
    const auto says = [&](const char* text) { return rival.errors().contains(text); };
    rival.wait_until("a verdict", [&] { return says(kDaemonReady) || says("another polluxd"); });
    if (says(kDaemonReady)) ++running;
  }
  CHECK(running == 1);
  check_serves(stale.attach());
}

TEST_CASE("polluxd deletes nothing that is no socket", "[daemon]") {
  const Scratch scratch;
  const fs::path file = scratch.file("file", "precious");
  fs::create_symlink(file, scratch / "link");

  for (const fs::path& path : {file, scratch / "link", scratch.folder("folder")}) {
    const auto before = snapshot(path);
    check_refusal(run(daemon_at(path)), 1, "is no socket");
    CHECK(snapshot(path) == before);
  }
  check_refusal(run(daemon_at(file / "socket")), 1, "Not a directory");
}

TEST_CASE("polluxd outlasts a shortage of descriptors without spinning", "[daemon]") {
  if (std::string_view{SANITIZERS} != "none")
    SKIP("UBSan needs descriptors of its own to check a call");
  constexpr rlim_t kLimit = 96;
  Command command{"prlimit", "--nofile=40:" + std::to_string(kLimit)};
  std::ranges::copy(portless_daemon(), std::back_inserter(command));
  Daemon daemon{command};
  rlimit limit{};
  REQUIRE(::prlimit(daemon.process().id(), RLIMIT_NOFILE, nullptr, &limit) == 0);
  CHECK(limit.rlim_cur == kLimit);

  std::deque<RawClient> crowd;
  while (crowd.size() < kLimit) crowd.emplace_back(daemon.socket());
  daemon.process().await("cannot take new clients");
  // The first thread is the one that accepts. If it spun, it would never be seen asleep.
  const std::string status = "/proc/" + std::to_string(daemon.process().id()) + "/status";
  daemon.process().wait_until("sleep", [&] { return content_of(status).contains("S (sleeping)"); });
  crowd.clear();

  check_serves(daemon.attach());
  daemon.stop();
}

}  // namespace
}  // namespace pollux::test
