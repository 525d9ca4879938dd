#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <csignal>

#include "daemon.hpp"
#include "programs.hpp"
#include "tests/support/skip.hpp"
#include "tshark.hpp"

namespace pollux::test {
namespace {

constexpr auto kCapturing = "capturing";

Command capture_to(const Daemon& daemon, const std::string& file) {
  Command command = daemon.command(POLLUX_TOOL) + "capture";
  command.push_back(file);
  return command;
}

struct CaptureCounts {
  std::uint64_t captured = 0;
  std::uint64_t missed = 0;
};

CaptureCounts counts_in(const Ending& ending) {
  INFO(ending.errors);
  REQUIRE(ending.status == 0);
  const std::string& text = ending.errors;
  const std::size_t comma = text.rfind(',');
  return {std::stoull(text.substr(text.find_first_of("0123456789"))),
          std::stoull(text.substr(comma + 1))};
}

CaptureCounts interrupt_capture(Process& capture) {
  capture.signal(SIGINT);
  return counts_in(capture.finish());
}

void ping_through(const Daemon& daemon, int count) {
  // One at a time, or on a busy machine two would share a frame.
  for (int sent = 0; sent < count; ++sent) {
    REQUIRE(run(daemon.command(POLLUX_TOOL) + "ping 127.0.0.1 --timeout 60 --count 1").status == 0);
  }
}

double seconds_since_epoch() {
  return std::chrono::duration<double>{std::chrono::system_clock::now().time_since_epoch()}.count();
}

void use_every_service(Node here, Node there) {
  Endpoint receiver = there.open({.port = 7000});
  const Peer peer{receiver.address()};
  for (const Mode mode : {Mode::ordered, Mode::at_least_once, Mode::unreliable}) {
    Endpoint sender = here.open({.mode = mode});
    REQUIRE(sender.send(peer, as_bytes("hello")) == Status::ok);
    CHECK(await_text(receiver) == "hello");
  }

  Endpoint sender = here.open();
  const std::string large = noise(5001);
  Buffer buffer = sender.allocate(large.size());
  std::ranges::copy(as_bytes(large), buffer.bytes().begin());
  const Status status = sender.send(peer, std::move(buffer));
  REQUIRE(status == Status::ok);
  CHECK(await_text(receiver) == large);
  const Region region = receiver.region(receiver.allocate(8), Rights::atomic);
  REQUIRE(sender.fetch_add({peer, region.key(), 0}, 1) == Status::ok);
  REQUIRE(sender.close(kEventually) == Status::ok);

  const Group owner = there.create_group("news");
  Group member = here.join("news", "192.0.2.1");
  REQUIRE(member.send(as_bytes("hello")) == Status::ok);
  REQUIRE(member.leave(kEventually) == Status::ok);
}

bool has_all(const std::set<std::string>& values, std::string_view words) {
  return std::ranges::all_of(Command{} + words,
                             [&](const std::string& word) { return values.contains(word); });
}

void check_on_the_wire(const Dissection& frame, bool is_raw) {
  INFO(frame.at(kInfo));
  const std::string& source = frame.at(is_raw ? "pollux_raw.source" : "ip.src");
  CHECK(std::stoi(frame.at("frame.packet_flags_direction"), nullptr, 0) ==
        (source == "192.0.2.2" ? 2 : 1));
  CHECK(frame.at("frame.interface_name") == "net_af_packet0");
  CHECK(frame.at("vlan.id") == (is_raw ? "5" : ""));
  CHECK(frame.at("pollux_raw.crc_good") == (is_raw ? "1" : ""));
  CHECK(frame.at("ip.checksum.status") == (is_raw ? "" : "1"));
  CHECK(frame.at("udp.checksum.status") == (is_raw ? "" : "1"));
}

TEST_CASE("tshark confirms the frames and checksums of a capture on veth", "[capture][veth]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const bool is_raw = GENERATE(false, true);
  const std::string options = is_raw ? "--encapsulation ethernet --vlan 5" : "";
  const LossyVeth link{0};
  const Daemon far{link.command(POLLUXD, End::server, "") + "--peer-timeout 60" + options};
  const Daemon near{link.command(POLLUXD, End::client, "") + "--peer-timeout 60" + options};
  const Scratch scratch;
  const fs::path file = scratch.file("old file", std::string(1'000'000, 'x'));
  Process capture{capture_to(near, file)};
  capture.await(kCapturing);

  const double start = seconds_since_epoch();
  use_every_service(near.attach(), far.attach());
  const CaptureCounts counts = interrupt_capture(capture);
  const double end = seconds_since_epoch();

  CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  auto frames =
      dissect(content_of(file),
              "frame.time_epoch frame.interface_name frame.packet_flags_direction vlan.id "
              "ip.src ip.checksum.status udp.checksum.status udp.port arp.opcode "
              "pollux_raw.source pollux_raw.crc_good pollux.type pollux.group.kind "
              "pollux.group.name pollux.group.entry.host");
  CHECK(frames.size() == counts.captured);
  CHECK(counts.missed == 0);
  CHECK(values_of(frames, kMalformed).empty());
  CHECK(has_all(values_of(frames, "arp.opcode"), "1 2"));
  CHECK(has_all(values_of(frames, "pollux.type"), "1 2 3 4 6 7 8 10 11 13"));
  CHECK(has_all(values_of(frames, "pollux.group.kind"), "1 5 8 9 10 15 16"));
  CHECK(has_all(values_of(frames, "pollux.group.name"), "news"));
  CHECK(has_all(values_of(frames, "pollux.group.entry.host"), "192.0.2.1 192.0.2.2"));

  // The others are ARP, the loopback's and the kernel's.
  std::erase_if(frames, [](const Dissection& frame) {
    return (frame.at("udp.port").empty() && frame.at("pollux_raw.source").empty()) ||
           frame.at("frame.interface_name") == "loopback";
  });
  REQUIRE_FALSE(frames.empty());
  for (const Dissection& frame : frames) {
    CHECK_FALSE(frame.at("pollux.type").empty());
    check_on_the_wire(frame, is_raw);
  }
  CHECK(std::stod(frames.front().at("frame.time_epoch")) >= start);
  CHECK(std::stod(frames.back().at("frame.time_epoch")) <= end);
}

TEST_CASE("a capture of the loopback goes to stdout, and ends by count or by time", "[capture]") {
  const Daemon daemon;
  Process capture{capture_to(daemon, "-") + "--count 3 --snap-length 70"};
  capture.await(kCapturing);
  ping_through(daemon, 2);
  const Ending ending = capture.finish();

  CHECK(counts_in(ending).captured == 3);
  const auto frames = dissect(ending.output, "frame.interface_name frame.len frame.cap_len");
  REQUIRE(frames.size() == 3);
  CHECK_THAT(frames[0].at(kInfo), Catch::EndsWith("→ 7 unreliable 1 message, 32 bytes"));
  CHECK_THAT(frames[1].at(kInfo), Catch::StartsWith("7 →"));
  CHECK(frames[0].at("frame.interface_name") == "loopback");
  CHECK(frames[0].at("frame.len") == "96");
  CHECK(frames[0].at("frame.cap_len") == "70");

  CHECK(counts_in(run(capture_to(daemon, "-") + "--seconds 0.02")).captured == 0);
}

TEST_CASE("a capture that stops reading harms no traffic, and counts what it misses", "[capture]") {
  Daemon daemon;
  const Node observer = daemon.attach();
  Process capture{capture_to(daemon, "/dev/null")};
  capture.await(kCapturing);
  capture.freeze();

  Process server{daemon.command(POLLUX_PERF) + "--serve"};
  server.await("serving at");
  check_delivery(figures_of(run(daemon.command(POLLUX_PERF) +
                                "--peer 127.0.0.1 --verify --json --test stream --size 1000000 "
                                "--count 40")),
                 "ordered");

  const std::uint64_t least = observer.counters()[Counter::frames_sent];
  capture.signal(SIGCONT);
  const CaptureCounts counts = interrupt_capture(capture);
  CHECK(counts.captured > 0);
  CHECK(counts.missed > 0);
  CHECK(counts.captured + counts.missed >= least);
  CHECK(counts.captured + counts.missed <= observer.counters()[Counter::frames_sent]);
  server.signal(SIGTERM);
  CHECK(server.finish().status == 0);
  daemon.stop();
}

TEST_CASE("one capture runs at a time, and it or its daemon may end at any", "[capture]") {
  Daemon daemon;
  const Scratch scratch;
  const Node observer = daemon.attach();
  const Holdings before = daemon.holdings(observer);
  {
    Process killed{capture_to(daemon, scratch / "first")};
    killed.await(kCapturing);
    const fs::path older = scratch.file("older", "kept");
    check_refusal(run(capture_to(daemon, older)), 1, "another capture is running");
    CHECK(content_of(older) == "kept");
  }
  daemon.process().wait_until("the ring's end",
                              [&] { return daemon.holdings(observer) == before; });

  Process next{capture_to(daemon, scratch / "next")};
  next.await(kCapturing);
  ping_through(daemon, 2);
  daemon.stop();
  const Ending ending = next.finish();
  CHECK(ending.status == 1);
  CHECK_THAT(ending.errors,
             Catch::Contains("4 frames captured, 0 missed") && Catch::Contains("has gone"));
}

TEST_CASE("a capture ends when its pipe's reader goes, or stalls after an interrupt", "[capture]") {
  const Daemon daemon;
  const Scratch scratch;
  const fs::path pipe = scratch / "pipe";
  REQUIRE(::mkfifo(pipe.c_str(), S_IRUSR | S_IWUSR) == 0);
  Process capture{capture_to(daemon, pipe)};
  std::ifstream reader{pipe};
  capture.await(kCapturing);
  const bool stalls = GENERATE(false, true);
  if (!stalls) reader.close();

  Node node = daemon.attach();
  Endpoint endpoint = node.open();
  const std::string message = noise(2'000'000);
  REQUIRE(endpoint.send(Peer{endpoint.address()}, as_bytes(message)) == Status::ok);
  CHECK(await_text(endpoint).size() == message.size());
  if (stalls) capture.signal(SIGINT);

  const Ending ending = capture.finish();
  CHECK(ending.status == (stalls ? 1 : 0));
  CHECK_THAT(ending.errors, Catch::Contains(stalls ? "the reader takes nothing" : "captured"));
}

TEST_CASE("capture refuses what it cannot do", "[capture]") {
  const Daemon daemon;
  const Scratch scratch;
  check_refusal(run(capture_to(daemon, scratch / "no/file")), 1, "No such file or directory");
  check_refusal(run(capture_to(daemon, scratch / ".")), 1, "Is a directory");
  check_refusal(run(capture_to(daemon, "-") + "--count -1"), 2, "--count");
  check_refusal(run(capture_to(daemon, "-") + "--snap-length 13"), 2, "from 14 to 65535");
  check_refusal(run(Command{POLLUX_TOOL} + "--no-pci -- capture -"), 2, "drop the EAL arguments");
}

TEST_CASE("only the daemon's own user may capture, into a file of that user's", "[capture]") {
  if (::geteuid() != 0) SKIP("becoming another user needs root");
  const Daemon daemon;
  const Scratch scratch;
  const fs::path file = scratch.file("theirs", "kept");
  REQUIRE(::chown(file.c_str(), 4001, 4001) == 0);
  // The capability lets that user into the build's folder, and to the socket.
  Command as_other = Command{"setpriv"} + "--reuid 4001 --regid 4001 --clear-groups" +
                     "--inh-caps +dac_override --ambient-caps +dac_override";
  std::ranges::copy(capture_to(daemon, file), std::back_inserter(as_other));

  check_refusal(run(as_other), 1, "only polluxd's own user may capture");
  check_refusal(run(capture_to(daemon, file)), 1, "belongs to another user");
  CHECK(content_of(file) == "kept");
}

}  // namespace
}  // namespace pollux::test
