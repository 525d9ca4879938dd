#include <catch2/catch.hpp>

#include <string>

#include "programs.hpp"
#include "tests/support/skip.hpp"

namespace pollux::test {
namespace {

using namespace std::string_literals;

void verify_each_test_and_mode(const std::string& progress) {
  const Memif link;
  PerfPair pair{link, {.server = progress, .client = progress}};
  for (const std::string test : kTests) {
    for (const std::string mode : kModes) {
      const Figures figures = pair.verify("--count 300 --test " + test, mode);
      CHECK(figures.at("sent") == 300);
      CHECK(figures.at("msgs_per_s") > 0);
      CHECK(figures.at("frames_sent") > 0);
      // An unreliable exchange is not timed if its echo is overdue, as all may be on a busy
      // machine.
      if (mode != "unreliable") CHECK(figures.contains("rtt_p50_us") == (test != "stream"));
    }
  }
  pair.stop();
}

TEST_CASE("each test keeps each mode's promise, with inline progress", "[memif]") {
  verify_each_test_and_mode("--progress inline");
}

TEST_CASE("each test keeps each mode's promise, with dedicated polling threads", "[memif]") {
  verify_each_test_and_mode("--progress dedicated");
}

TEST_CASE("messages from 0 bytes to 64 KiB arrive whole, in 128 MiB of memory", "[memif]") {
  const Memif link;
  PerfPair pair{link, {.eal = "--no-huge -m 128"}};
  for (const int size : {0, 1, 3, 7, 1400, 1473, 4097, 65536}) {
    const Figures figures = pair.verify("--test rpc --count 200 --size " + std::to_string(size));
    CHECK(figures.at("delivered") == 200);
    CHECK(figures.at("goodput_gbps") == Approx(figures.at("msgs_per_s") * size * 8e-9));
  }
  pair.stop();
}

TEST_CASE("a window is shared among many endpoints", "[memif]") {
  const Memif link;
  PerfPair pair{link};
  for (const char* options :
       {"--test rpc --endpoints 64 --window 16", "--test latency --endpoints 3",
        "--test stream --endpoints 5 --window 33",
        "--test stream --endpoints 3 --window 8 --size 9000"}) {
    CHECK(pair.verify("--count 1000 "s + options).at("delivered") == 1000);
  }
  pair.stop();
}

TEST_CASE("--loopback needs no other argument, and honours progress and faults", "[memif]") {
  const Command loopback{POLLUX_PERF, "--loopback", "--verify", "--json"};
  for (const std::string test : kTests) {
    INFO(test);
    check_delivery(figures_of(run(loopback + "--seconds 0.05 --test" + test)), "ordered");
    // With both ends on one thread, echoes are on time however busy the machine is.
    const Figures unreliable = figures_of(
        run(loopback + "--progress inline --mode unreliable --count 20000 --test" + test));
    CHECK(unreliable.contains("rtt_p50_us") == (test != "stream"));
  }
  const Figures harmed =
      figures_of(run(loopback + "--progress inline --test rpc --size 900 --count 2000" + kFaults));
  check_delivery(harmed, "ordered");
  CHECK(harmed.at("retransmits") > 0);
}

TEST_CASE("frames dropped, repeated, reordered and damaged at both ends break no promise",
          "[memif]") {
  const Memif link;
  PerfPair pair{link, {.server = kFaults, .client = kFaults}};
  for (const std::string mode : kModes) {
    INFO(mode);
    pair.verify("--test latency --count 100", mode);
    pair.verify("--test rpc --size 200 --count 3000", mode);
    const Figures stream = pair.verify("--test stream --size 1000 --count 3000", mode);
    if (mode == "unreliable") {
      // The faults are real, and the counts see them.
      CHECK(stream.at("lost") > 0);
      CHECK(stream.at("duplicated") > 0);
      CHECK(stream.at("reordered") > 0);
    } else {
      CHECK(stream.at("retransmits") > 0);
    }
  }
  pair.verify("--test stream --size 0 --count 100000");
  pair.verify("--test rpc --size 65536 --window 8 --count 100");
  pair.stop();
}

TEST_CASE("two ends with different MTUs use the smaller", "[memif]") {
  const Memif link;
  const Setup setup = GENERATE(Setup{.server = "--mtu 600"}, Setup{.client = "--mtu 600"});
  PerfPair pair{link, setup};
  // Three frames each, where one would do at 1500.
  CHECK(pair.verify("--test stream --size 1300 --count 500").at("frames_sent") >= 1500);
  pair.verify("--test rpc --size 1300 --count 500");
  pair.verify("--test rpc --size 32 --count 5000");
  pair.stop();
}

TEST_CASE("each mode keeps its promise on veth, while nftables drops frames", "[veth]") {
  if (!Namespace::possible()) SKIP(kNoNamespaces);
  const LossyVeth link{2};
  PerfPair pair{link};
  for (const std::string mode : kModes) {
    INFO(mode);
    const std::uint64_t dropped_before = link.frames_dropped();
    pair.verify("--test stream --size 1000 --count 2000", mode);
    pair.verify("--test rpc --count 2000", mode);
    CHECK(link.frames_dropped() > dropped_before);
  }
  CHECK(pair.verify("--test stream --size 65536 --count 50").at("retransmits") > 0);
  pair.stop();
}

}  // namespace
}  // namespace pollux::test
