#include "pmd-glue/port.hpp"

#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_ethdev.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <string>
#include <thread>

#include <catch2/catch.hpp>

#include "base/mapping.hpp"
#include "pmd-glue/memif_relay.hpp"
#include "pmd-glue/net_ring.hpp"
#include "tests/support/packets.hpp"
#include "tests/support/skip.hpp"

namespace pollux::pmd {
namespace {

using namespace std::chrono_literals;
using test::bytes_of;
using test::Frame;

/// A name that nothing else in this process, or in another, has.
std::string unique(const std::string& prefix) {
  static unsigned count = 0;
  return prefix + std::to_string(getpid()) + "_" + std::to_string(count++);
}

std::uint16_t plug_in(const Devargs& devargs) {
  std::uint16_t id = 0;
  REQUIRE(rte_dev_probe(devargs.text().c_str()) == 0);
  REQUIRE(rte_eth_dev_get_port_by_name(devargs.device().c_str(), &id) == 0);
  return id;
}

struct Ring {
  Pool pool = test::make_pool();
  Devargs devargs{unique("net_ring")};
  Port port{plug_in(devargs), prepare_net_ring(devargs), pool};
  QueuePair& queue = port.queues().front();
};

TEST_CASE_METHOD(Ring, "net_ring delivers a plain mbuf of the receiver's own", "[port]") {
  const Frame frame = test::pattern(200);
  const Packet kept = test::make_packet(pool, frame);
  std::array sent{test::make_packet(pool, frame), test::share(kept),
                  test::make_chain(pool, frame, 9)};
  const rte_mbuf* plain = sent[0].mbuf();

  REQUIRE(queue.transmit(sent) == 3);
  std::array<Packet, kBurst> received;
  REQUIRE(queue.receive(received) == 3);

  CHECK(received[0].mbuf() == plain);
  CHECK(received[1].mbuf() != kept.mbuf());
  for (std::size_t i = 0; i < sent.size(); ++i) {
    CHECK_FALSE(sent[i]);
    CHECK(bytes_of(received[i]) == frame);
  }
  CHECK(pool.in_use() == 4);
}

TEST_CASE_METHOD(Ring, "a port that takes only plain frames copies what is lent, and counts it",
                 "[port]") {
  const Frame frame = test::pattern(200);
  Packet packet = test::make_packet(pool, Frame(frame.begin(), frame.begin() + 64));
  Packet lent = pool.allocate();
  queue.loans().lend(lent, std::span{frame}.subspan(64));
  packet.append(std::move(lent));
  const Loans::Ticket ticket = queue.loans().ticket();
  CHECK_FALSE(queue.loans().are_back(ticket));

  REQUIRE(queue.transmit({&packet, 1}) == 1);
  CHECK(queue.loans().are_back(ticket));
  CHECK(queue.bytes_copied() == 136);
  std::array<Packet, kBurst> received;
  REQUIRE(queue.receive(received) == 1);
  CHECK(bytes_of(received[0]) == frame);
}

TEST_CASE("a device that keeps a loan is given frames to push it out", "[port]") {
  Pool pool = test::make_pool();
  // Taken for a device, net_ring keeps what it is given until that is received.
  Port port{plug_in(Devargs{unique("net_ring")}), Quirks{}, pool};
  QueuePair& queue = port.queues().front();
  const Frame frame = test::pattern(200);
  Packet lent = pool.allocate();
  queue.loans().lend(lent, frame);
  REQUIRE(queue.transmit({&lent, 1}) == 1);
  const Loans::Ticket ticket = queue.loans().ticket();
  CHECK_FALSE(queue.loans().are_back(ticket));

  std::array<Packet, kBurst> received;
  REQUIRE(queue.receive(received) == 2);
  CHECK(std::ranges::equal(received[1].bytes().first(6),
                           std::as_bytes(std::span<const std::uint8_t>{port.traits().mac})));
  received = {};
  CHECK(queue.loans().are_back(ticket));
  CHECK(queue.receive(received) == 0);
}

TEST_CASE_METHOD(Ring, "no page is mapped for a device twice", "[port]") {
  if (rte_eal_iova_mode() != RTE_IOVA_VA) SKIP("devices here work on physical addresses");
  const Mapping mapping{8 * kPage};
  const std::span memory{mapping.data(), mapping.size()};
  std::shared_ptr<void> first = port.map(memory.subspan(2 * kPage, kPage + 1));
  REQUIRE(first);

  CHECK_FALSE(port.map(memory.subspan(3 * kPage + 1, 2 * kPage)));
  CHECK_FALSE(port.map(memory));
  CHECK(port.map(memory.subspan(4 * kPage)));
  first.reset();
  CHECK(port.map(memory));
}

TEST_CASE_METHOD(Ring, "a full port leaves the packet with its caller", "[port]") {
  Packet packet = test::make_packet(pool, test::pattern(60));
  while (queue.transmit({&packet, 1}) == 1) packet = test::make_packet(pool, test::pattern(60));

  CHECK(bytes_of(packet) == test::pattern(60));
  CHECK(pool.capacity() - pool.in_use() >= port.spare_packets());
}

/// One end of a memif, whose relay runs between `start` and `stop`.
class MemifEnd {
 public:
  MemifEnd(const std::string& role, const std::string& socket)
      : devargs_{unique("net_memif") + ",role=" + role + ",socket=" + socket},
        relay_{memif::rendezvous(devargs_)},
        port_{plug_in(redirected()), memif::prepare(devargs_, 1514), pool_} {
    relay_.attach(0, port_);
  }

  void start() {
    thread_ = std::jthread{[this](const std::stop_token& stop) {
      relay_.run(stop, [this](Port& port) {
        const std::scoped_lock lock{turn_};
        port.suspend();
      });
    }};
  }
  void stop() { thread_ = {}; }

  bool reaches(MemifEnd& other) {
    const Frame frame = test::pattern(1514);
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(1ms)) {
      const std::scoped_lock lock{turn_, other.turn_};
      Packet chain = test::make_chain(pool_, frame, 42);
      (void)port_.queues().front().transmit({&chain, 1});
      std::array<Packet, kBurst> received;
      if (other.port_.queues().front().receive(received) != 0)
        return bytes_of(received[0]) == frame;
    }
    return false;
  }

 private:
  Devargs redirected() {
    Devargs devargs = devargs_;
    memif::redirect(devargs, relay_.inner());
    return devargs;
  }

  Pool pool_ = test::make_pool();
  Devargs devargs_;
  memif::Relay relay_;
  Port port_;
  std::mutex turn_;
  std::jthread thread_;
};

TEST_CASE("a memif client waits for its server, and returns after a break", "[port][memif]") {
  const std::string socket = unique("pollux-test-");
  MemifEnd client{"client", socket};
  client.start();
  MemifEnd server{"server", socket};
  server.start();

  for (MemifEnd* broken : {&client, &server, &client, &server}) {
    REQUIRE(client.reaches(server));
    REQUIRE(server.reaches(client));
    broken->stop();
    broken->start();
  }
}

TEST_CASE("a memif server survives clients that leave before it greets them", "[port][memif]") {
  const std::string socket = unique("pollux-test-");
  MemifEnd server{"server", socket};
  for (int i = 0; i < 40; ++i) REQUIRE(memif::connect_to({socket}));
  server.start();
  MemifEnd client{"client", socket};
  client.start();

  CHECK(client.reaches(server));
}

TEST_CASE("a memif socket's file is taken over from a dead server only", "[memif]") {
  const memif::SocketName file{std::filesystem::temp_directory_path() / unique("pollux-test-"),
                               false};
  {
    const Descriptor alive = memif::listen_on(file);
    CHECK_THROWS_WITH(memif::listen_on(file), Catch::Contains("stop the other server"));
  }
  CHECK(memif::listen_on(file));
  memif::remove_file(file);
}

}  // namespace
}  // namespace pollux::pmd
