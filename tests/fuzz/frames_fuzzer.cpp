// The input is a script for two live engines with flows open both ways. It forges frames by editing
// those that really passed, so that tokens, numbers and cookies are right unless it changes them.

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "tests/sim/model/world.hpp"
#include "transport/peer_table.hpp"
#include "transport/wire.hpp"

namespace pollux::sim {
namespace {

using namespace std::chrono_literals;
using transport::Header;

constexpr std::uint16_t kPort = 7000;
constexpr std::size_t kMaxMessage = std::size_t{32} << 10U;
constexpr std::size_t kMaxPayload = net::payload_within(1500);
constexpr int kMaxSteps = 64;
constexpr HostOptions kHost{.arena_bytes = std::size_t{16} << 20U};

constexpr std::array<std::byte, kMaxMessage> kZeros{};

struct Side {
  Host& host;
  std::optional<Endpoint> endpoint;
  /// The last incarnation that it heard from.
  Peer heard;
  /// Each is exactly a heap block, so a sanitizer sees a write past it, or after its region closed.
  std::vector<std::byte> memory;
  Region region;
  std::vector<std::byte> constant = std::vector<std::byte>(kMaxMessage);
  Region read_only;
};

class Script : Pinned {
 public:
  Script(const std::uint8_t* data, std::size_t size) : input_{data, size} {}

  void run() {
    for (Side& side : sides_) reopen(side);
    for (Side& side : sides_) {
      static_cast<void>(side.endpoint->try_send(other(side), Bytes{kZeros}.first(1000)));
    }
    world_.run_for(100us);
    for (int steps = 0; steps < kMaxSteps && input_.remaining_bytes() != 0; ++steps) {
      step(sides_[below(2)]);
      expect_bounded_state();
    }
    expect_rest();
  }

 private:
  std::size_t below(std::size_t limit) {
    return input_.ConsumeIntegralInRange<std::size_t>(0, limit - 1);
  }

  Side& opposite(const Side& side) { return sides_[&side == sides_.data() ? 1 : 0]; }
  Peer other(const Side& side) { return Peer{{opposite(side).host.address(), kPort}}; }

  void step(Side& side) {
    switch (below(16)) {
      case 0: return send(side, below(256));
      case 1: return send(side, below(kMaxMessage));
      case 2: return read(side);
      case 3: return world_.run_for(1us * below(256));
      case 4: return world_.run_for(input_.PickValueInArray<Duration>({1ms, 150ms, 3s, 11s, 31s}));
      case 5: return world_.faults().drop_next(below(8));
      case 6: return reopen(side);
      case 7:
        // Briefly, or idle time would be all probes.
        static_cast<void>(side.endpoint->watch(input_.ConsumeBool() ? side.heard : other(side)));
        world_.run_for(1ms);
        static_cast<void>(side.endpoint->unwatch(other(side)));
        return;
      case 8:
      case 9: return operate(side);
      case 10: return renew_regions(side);
      case 11:
        return static_cast<void>(side.endpoint->post(side.endpoint->allocate(below(kMaxMessage))));
      default: return forge();
    }
  }

  void reopen(Side& side) {
    if (side.endpoint) static_cast<void>(side.endpoint->close({}));
    side.endpoint = side.host.open({.port = kPort,
                                    .mode = static_cast<Mode>(below(4)),
                                    .receive_budget = kMaxMessage / (1 + below(2)),
                                    .max_message = kMaxMessage,
                                    .receive = static_cast<Receive>(below(2))});
    side.heard = other(side);
    renew_regions(side);
  }

  static void renew_regions(Side& side) {
    side.region.close();
    side.memory = std::vector<std::byte>(kMaxMessage, std::byte{1});
    side.region = side.endpoint->region(side.memory, Rights::read | Rights::write | Rights::atomic);
    side.read_only = side.endpoint->region(side.constant, Rights::read);
  }

  void operate(Side& side) {
    const Side& target = opposite(side);
    const Region& region = below(4) == 3 ? target.read_only : target.region;
    const Remote remote{other(side), region.key(),
                        below(input_.ConsumeBool() ? 16 : kMaxMessage + 8)};
    const Slice slice = side.region.slice(0, below(input_.ConsumeBool() ? 256 : kMaxMessage));
    const SendOptions options{.confirm = input_.ConsumeBool(), .notice = input_.ConsumeBool()};
    switch (below(3)) {
      case 0: return static_cast<void>(side.endpoint->try_put(remote, slice, options));
      case 1: return static_cast<void>(side.endpoint->try_get(remote, slice, options));
      default: return static_cast<void>(side.endpoint->try_fetch_add(remote, 1, options));
    }
  }

  void send(Side& side, std::size_t size) {
    const Peer to = input_.ConsumeBool() ? side.heard : other(side);
    const SendOptions options{.tag = below(2), .confirm = input_.ConsumeBool()};
    static_cast<void>(side.endpoint->try_send(to, Bytes{kZeros}.first(size), options));
  }

  static void read(Side& side) {
    const auto take = [&](const Message& message) {
      if (message.size() > kMaxMessage) World::fail("a message is over max_message");
      static_cast<void>(message.keep());
      side.heard = message.peer();
    };
    while (side.endpoint->poll(take, [](const Event& /*event*/) {}) != 0) {
    }
  }

  void forge() {
    Frame frame = passed_[passed_.size() - 1 - below(std::min<std::size_t>(passed_.size(), 256))];
    for (std::size_t edits = below(4); edits > 0 && frame.is_udp(); --edits) edit(frame);
    if (frame.is_udp()) frame.seal();
    if (below(8) == 7) {
      // Below Pollux's own header, where nothing is made right again.
      frame.bytes[below(Frame::kPayloadOffset)] = static_cast<std::byte>(below(256));
      if (input_.ConsumeBool()) frame.bytes.resize(std::max(Frame::kIpOffset, below(64)));
    }
    world_.network().inject(frame);
    world_.run_for(10us);
  }

  void edit(Frame& frame) {
    const std::span<std::byte> payload = frame.payload();
    if (payload.size() < sizeof(Header)) return;
    // The header, and the fixed part of any body.
    const std::size_t fields =
        std::min(payload.size(), sizeof(Header) + sizeof(transport::Greeting));
    switch (below(5)) {
      case 0:
        payload[0] = std::byte{Header::of(static_cast<transport::FrameType>(below(16)), {}).kind};
        break;
      case 1: payload[below(fields)] = static_cast<std::byte>(below(256)); break;
      case 2: {
        std::byte* const number = &payload[below(fields / 4) * 4];
        store(number, static_cast<std::uint32_t>(load<std::uint32_t>(number) + below(256) - 128));
        break;
      }
      case 3: frame.resize_payload(below(kMaxPayload + 1)); break;
      default: {
        const std::vector<std::byte> tail = input_.ConsumeBytes<std::byte>(below(24));
        frame.resize_payload(std::min(kMaxPayload, payload.size() + tail.size()));
        copy_bytes(frame.payload().last(tail.size()).data(), tail);
      }
    }
  }

  static std::uint64_t peers_of(const Host& host) {
    const Counters counters = host.counters();
    return counters[Counter::peers_created] - counters[Counter::peers_retired];
  }

  void expect_bounded_state() {
    for (const Side& side : sides_) {
      // Only the other side has had a cookie, and only it is ever sent to.
      if (peers_of(side.host) > 1) World::fail("a forged frame has made a peer record");
      if (as_text(side.constant) != as_text(kZeros)) World::fail("a read-only region has changed");
    }
  }

  /// Forged frames may wedge a flow, but not beyond its peer's death.
  void expect_rest() {
    Side& victim = sides_[0];
    sides_[1].host.kill();
    static_cast<void>(sides_[1].endpoint->close({}));
    sides_[1].region.close();
    sides_[1].read_only.close();
    sides_[1].endpoint.reset();
    for (const Duration time : {Duration{5s}, 2 * transport::kRetirement}) {
      read(victim);
      world_.run_for(time);
    }
    if (peers_of(victim.host) != 0) World::fail("a dead peer's record stays");
  }

  FuzzedDataProvider input_;
  World world_{{.mbufs = 512}};
  std::vector<Frame> passed_;
  Filter recorder_{world_.faults(), [this](const Frame& frame) {
                     passed_.push_back(frame);
                     return Verdict::pass;
                   }};
  std::array<Side, 2> sides_{{{world_.add_host(kHost)}, {world_.add_host(kHost)}}};
};

}  // namespace
}  // namespace pollux::sim

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name for it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pollux::sim::Script{data, size}.run();
  return 0;
}
