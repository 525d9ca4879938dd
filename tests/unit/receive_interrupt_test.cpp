#include <poll.h>
#include <rte_dev.h>
#include <rte_ethdev.h>

#include <array>
#include <chrono>
#include <string>
#include <thread>

#include <catch2/catch.hpp>

#include "pmd-glue/port.hpp"
#include "tests/support/packets.hpp"
#include "tests/support/scratch.hpp"

namespace pollux::pmd {
namespace {

/// Trusted, so that no thread still watches their links while the EAL closes them.
constexpr Quirks kVirtual{.trusted = true, .software = true, .plain_frames_only = true};
constexpr int kPatienceMs = 30'000;

std::uint16_t probe(const std::string& name, const std::string& arguments) {
  std::uint16_t id = 0;
  REQUIRE(rte_dev_probe((name + arguments).c_str()) == 0);
  REQUIRE(rte_eth_dev_get_port_by_name(name.c_str(), &id) == 0);
  return id;
}

bool fires(const QueuePair& queue, int milliseconds) {
  pollfd interrupt{.fd = queue.interrupt().fd(), .events = POLLIN};
  return ::poll(&interrupt, 1, milliseconds) == 1;
}

void check_wakes(QueuePair& sender, QueuePair& sleeper) {
  REQUIRE(sleeper.interrupt());
  // The second time, the first's signal must be forgotten.
  for (int time = 0; time < 2; ++time) {
    sleeper.interrupt().enable();
    CHECK_FALSE(fires(sleeper, 0));

    std::array frame{test::make_packet(sender.port().pool(), test::pattern(100))};
    REQUIRE(sender.transmit(frame) == 1);
    CHECK(fires(sleeper, kPatienceMs));

    std::array<Packet, kBurst> received;
    CHECK(sleeper.receive(received) == 1);
    sleeper.interrupt().disable();
  }
}

TEST_CASE("a frame fires the receive interrupt of vhost, and of virtio", "[port][idle]") {
  const test::Scratch scratch;
  const std::string socket = scratch / "vhost";
  // The EAL closes these at exit. virtio cannot be closed while the interrupt thread runs.
  static Pool& pool = *new Pool{test::make_pool()};
  static Port& host = *new Port{probe("net_vhost_interrupts", ",iface=" + socket), kVirtual, pool};
  static Port& guest =
      *new Port{probe("net_virtio_user_interrupts", ",path=" + socket), kVirtual, pool};
  for (int waited = 0; !host.link_is_up(); ++waited) {
    REQUIRE(waited < kPatienceMs);
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  // The link is up a moment before its queues are: a frame that passes shows that they are too.
  for (int waited = 0;; ++waited) {
    std::array frame{test::make_packet(pool, test::pattern(100))};
    if (host.queues().front().transmit(frame) == 1) break;
    REQUIRE(waited < kPatienceMs);
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  std::array<Packet, kBurst> first;
  REQUIRE(guest.queues().front().receive(first) == 1);

  check_wakes(host.queues().front(), guest.queues().front());
  check_wakes(guest.queues().front(), host.queues().front());
}

TEST_CASE("a driver without receive interrupts starts, and offers none", "[port][idle]") {
  Pool pool = test::make_pool();
  const Port port{probe("net_ring_mute", ""), kVirtual, pool};

  CHECK(port.link_is_up());
  CHECK(port.queues().front().interrupt().fd() < 0);
}

}  // namespace
}  // namespace pollux::pmd
