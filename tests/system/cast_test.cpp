#include <catch2/catch.hpp>

#include <csignal>
#include <deque>
#include <string>
#include <utility>

#include "bridge.hpp"
#include "programs.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/skip.hpp"

namespace pollux::test {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
/// As a sparse file it costs nothing, and its cast is still under way whenever the test acts.
constexpr std::uintmax_t kEndlessBytes = std::uintmax_t{1} << 40U;
/// Many hosts share few cores, and none may be taken for dead by chance.
constexpr auto kPatient = "--peer-timeout 60";

Command cast_send(Command host, const fs::path& path, std::size_t receivers = 1) {
  host = host + "--progress inline cast send --group files --receivers" + std::to_string(receivers);
  host.push_back(path);
  return host;
}

Command cast_receive(Command host, const fs::path& into) {
  host = host + "--progress inline cast receive --group files --owner 192.0.2.1 --into";
  host.push_back(into);
  return host;
}

Command tool_at(const Network& network, End end) { return network.command(POLLUX_TOOL, end, ""); }

void check_ending(Process& process, int status, const std::string& last_words) {
  const Ending ending = process.finish();
  INFO(ending.errors);
  CHECK(ending.status == status);
  const std::string& text = ending.errors;
  CHECK_THAT(text.substr(text.rfind('\n', text.size() - 2) + 1), Catch::Contains(last_words));
  CHECK(text.find_first_of("\r\x1b") == std::string::npos);
}

/// A sender at host 1 of a bridge, and receivers that each have a folder.
struct Hosts {
  explicit Hosts(std::size_t count) : bridge{count} {}

  [[nodiscard]] fs::path into(std::size_t host) const {
    return scratch.folder(std::to_string(host));
  }
  [[nodiscard]] Command sender(std::size_t receivers) const {
    return cast_send(bridge.command({POLLUX_TOOL}, 1), file, receivers);
  }
  [[nodiscard]] Command receiver(std::size_t host, const Command& tool = {POLLUX_TOOL}) const {
    return cast_receive(bridge.command(tool, host), into(host));
  }
  void check_copy(Process& process, std::size_t host) const {
    check_ending(process, 0, "received \"file\"");
    CHECK(names_in(into(host)) == Names{"file"});
    CHECK(snapshot(into(host) / "file") == snapshot(file));
  }

  /// More than the sender may be ahead of a receiver.
  static constexpr std::size_t kFileBytes = 12 * kMebibyte + 1;

  Bridge bridge;
  Scratch scratch;
  fs::path file = scratch.file("file", noise(kFileBytes));
};

/// A cast on memif, of a file that the receiver has an older version of.
struct CastUnderWay {
  explicit CastUnderWay(const std::string& options = kPatient)
      : sender{cast_send(tool_at(link, End::server), make_endless_file()) + options},
        receiver{cast_receive(tool_at(link, End::client), into) + options} {
    receiver.wait_until("a temporary file", [this] { return names_in(into).size() == 2; });
  }

  [[nodiscard]] fs::path make_endless_file() const {
    fs::resize_file(scratch.file("file", ""), kEndlessBytes);
    return scratch / "file";
  }
  void check_untouched() const {
    CHECK(names_in(into) == Names{"file"});
    CHECK(content_of(into / "file") == "old");
  }

  Memif link;
  Scratch scratch;
  fs::path into = scratch.file("into/file", "old").parent_path();
  Process sender;
  Process receiver;
};

TEST_CASE("cast copies a folder exactly, to a receiver that started first", "[memif][cast]") {
  const Scratch scratch;
  const std::string odd = "odd \n\x1b[2J{}%s\xff";
  const fs::path tree = scratch.folder(odd);
  scratch.folder(tree / "empty folder");
  scratch.file(tree / "empty file", "");
  for (int i = 0; i < 50; ++i) scratch.file(tree / "many" / std::to_string(i), std::to_string(i));
  fs::permissions(scratch.file(tree / "a/b/large", noise(10 * kMebibyte)), fs::perms{0751});
  fs::permissions(tree / "a/b", fs::perms{0555});
  fs::create_symlink(scratch.file("outside/secret", "").parent_path(), tree / "link out");
  fs::create_symlink("nowhere", tree / "dangling");
  scratch.file(fs::path{"into"} / odd / "empty file", "an older version");

  const Memif link;
  Process receiver{cast_receive(tool_at(link, End::client), scratch / "into") + kPatient};
  receiver.await(kLaunched);
  Command command = cast_send(tool_at(link, End::server), ".") + kPatient;
  command.insert(command.begin(), {"env", "--chdir", tree});
  Process sender{command};

  check_ending(sender, 0, R"(sent "odd \n\x1b[2J{}%s\xff" to 1 receiver: 52 files)");
  CHECK(snapshot(scratch / "into" / odd) == snapshot(tree));
  check_ending(receiver, 0, "received");
}

TEST_CASE("a cast that is stopped halfway leaves only the old file", "[memif][cast]") {
  for (const int signal : {SIGINT, SIGTERM}) {
    CastUnderWay cast;
    cast.receiver.signal(signal);
    check_ending(cast.receiver, 1, "interrupted");
    check_ending(cast.sender, 1, "these did not: 192.0.2.2");
    CHECK_THAT(cast.sender.errors(), Catch::Contains("192.0.2.2 failed: interrupted"));
    cast.check_untouched();
  }
  {
    CastUnderWay cast;
    cast.sender.signal(SIGINT);
    check_ending(cast.sender, 1, "interrupted");
    check_ending(cast.receiver, 1, "the sender gave up: interrupted");
    cast.check_untouched();
  }
  CastUnderWay cast;
  fs::resize_file(cast.scratch / "file", 1);
  check_ending(cast.sender, 1, "changed while it was read");
  check_ending(cast.receiver, 1, "changed while it was read");
  cast.check_untouched();
}

TEST_CASE("either end of a cast notices that the other was killed", "[memif][cast]") {
  CastUnderWay first{"--peer-timeout 2"};
  first.sender.signal(SIGKILL);
  CastUnderWay second{"--peer-timeout 2"};
  second.receiver.signal(SIGKILL);

  check_ending(first.receiver, 1, "the owner's node stopped answering");
  first.check_untouched();
  check_ending(second.sender, 1, "these did not: 192.0.2.2");
  CHECK(content_of(second.into / "file") == "old");
}

TEST_CASE("cast draws a bar on a terminal", "[memif][cast]") {
  const Scratch scratch;
  const fs::path file = scratch.file("file", "");
  fs::resize_file(file, kEndlessBytes);
  const Memif link;
  std::string line = "exec";
  for (const std::string& word : cast_send(tool_at(link, End::server), file) + kPatient) {
    line += " '" + word + "'";
  }
  Process terminal{{"script", "--quiet", "--return", "--command", line, "/dev/null"}};
  Process receiver{cast_receive(tool_at(link, End::client), scratch.folder("into")) + kPatient};

  terminal.await_match("\r*....] 0%  * of 1.0 TiB  *B/s  * left\r");
  terminal.type("\x03");
  CHECK(terminal.finish().status == 1);
  check_ending(receiver, 1, "the sender gave up: interrupted");
}

TEST_CASE("cast refuses bad input in one line, before it needs a port", "[cast]") {
  const Scratch scratch;
  const fs::path file = scratch.file("file", "");
  const Command tool{POLLUX_TOOL};
  check_refusal(run(cast_send(tool, scratch / "no\nfile")), 1, R"(no\nfile": No such file)");
  check_refusal(run(cast_receive(tool, scratch / "none")), 1, "none\": No such file");
  check_refusal(run(cast_receive(tool, file)), 1, "Not a directory");
  check_refusal(run(cast_send(tool, file, 0)), 2, "--receivers");
  check_refusal(run(cast_send(tool, file) + "--timeout nan"), 2, "--timeout");
  check_refusal(run(cast_receive(tool, scratch / ".") + "--owner nobody"), 2, "nobody");
  check_refusal(run(tool + "cast"), 2, "subcommand");
  CHECK_THAT(run(tool + "cast send --help").output, Catch::Contains("--receivers"));
}

TEST_CASE("cast tells a missing owner from a wrong group name", "[memif][cast]") {
  const Scratch scratch;
  const Memif link;
  const Command receive = cast_receive(tool_at(link, End::client), scratch.folder("into"));
  Process early{receive + "--timeout 0.2"};
  check_ending(early, 1, "check --owner");

  Process sender{cast_send(tool_at(link, End::server), scratch.file("file", ""))};
  sender.await("waiting for");
  Process mistaken{receive + "--group other --timeout 2"};
  check_ending(mistaken, 1, "no group of that name");

  Process receiver{receive};
  check_ending(sender, 0, "sent");
  check_ending(receiver, 0, "received");
}

TEST_CASE("cast reaches seven hosts for the price of one, also with 1% loss", "[veth][cast]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  for (const bool lossy : {false, true}) {
    const Hosts hosts{8};
    if (lossy) hosts.bridge.drop(1);
    std::deque<Process> receivers;
    for (std::size_t host = 2; host <= 8; ++host)
      receivers.emplace_back(hosts.receiver(host) + kPatient);
    Process sender{hosts.sender(7) + kPatient};

    check_ending(sender, 0, "to 7 receivers");
    for (std::size_t host = 2; host <= 8; ++host) hosts.check_copy(receivers[host - 2], host);
    CHECK((hosts.bridge.frames_dropped() > 0) == lossy);
    CHECK(hosts.bridge.bytes_sent_by(1) < 2 * Hosts::kFileBytes);
  }
}

TEST_CASE("a cast goes on past a relay that is cut off and one whose disk is full",
          "[veth][cast]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Hosts hosts{4};
  hosts.bridge.cut_off_after(2, kMebibyte);
  // The small disk is gone with the process, so the script says what was left on it.
  const Command on_small_disk{
      "unshare",
      "--mount",
      "sh",
      "-c",
      R"(mount -t tmpfs -o size=2m none "$0" && "$@"; status=$?; ls -A "$0"; exit $status)",
      hosts.into(3),
      POLLUX_TOOL};

  // The chain is in the order of joining.
  Process sender{hosts.sender(3)};
  Process cut_off{hosts.receiver(2)};
  sender.await("192.0.2.2 joined");
  Process full{hosts.receiver(3, on_small_disk)};
  sender.await("192.0.2.3 joined");
  Process last{hosts.receiver(4)};

  check_ending(sender, 1, "1 of 3 receivers got a copy; these did not: 192.0.2.2, 192.0.2.3");
  CHECK_THAT(sender.errors(), Catch::Contains("No space left on device"));
  hosts.check_copy(last, 4);
  check_ending(full, 1, "No space left on device");
  CHECK(full.output().empty());
  check_ending(cut_off, 1, "broke off");
  CHECK(fs::is_empty(hosts.into(2)));
}

TEST_CASE("a cast starts without a missing receiver after --timeout", "[veth][cast]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Hosts hosts{2};
  fs::resize_file(hosts.file, 1);
  Process receiver{hosts.receiver(2) + kPatient};
  receiver.await(kLaunched);
  Process sender{hosts.sender(2) + "--timeout 2" + kPatient};

  check_ending(sender, 1, "1 of 2 receivers got a copy; 1 did not join within --timeout");
  hosts.check_copy(receiver, 2);
}

TEST_CASE("an extra receiver and a late one are told why they get nothing", "[veth][cast]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const Hosts hosts{4};
  fs::resize_file(hosts.file, kEndlessBytes);
  Process sender{hosts.sender(2) + kPatient};
  Process stays{hosts.receiver(2) + kPatient};
  Process leaves{hosts.receiver(3) + kPatient};
  leaves.wait_until("a temporary file", [&] { return !fs::is_empty(hosts.into(3)); });

  Process extra{hosts.receiver(4) + kPatient};
  check_ending(extra, 1, "the sender has all of its --receivers");

  leaves.signal(SIGTERM);
  check_ending(leaves, 1, "interrupted");
  Process late{hosts.receiver(4) + kPatient};
  check_ending(late, 1, "the cast began without this receiver");
  CHECK(fs::is_empty(hosts.into(4)));
}

}  // namespace
}  // namespace pollux::test
