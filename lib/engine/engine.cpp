#include "engine/engine.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "engine/endpoint_table.hpp"
#include "engine/intake.hpp"
#include "engine/recorder.hpp"
#include "net/borrowed_queue.hpp"
#include "net/interface.hpp"
#include "transport/congestion_window.hpp"
#include "transport/transport.hpp"

namespace pollux::engine {
namespace {

/// Reading the clock costs as much as the rest of an idle turn, and delays the next frame.
constexpr std::uint32_t kTurnsPerClockRead = 16;
constexpr std::size_t kEndpointsPerTurn = 32;
constexpr std::size_t kMostExtraBursts = 7;

static_assert(kWorkingPackets >= 2 * net::PacketQueue::kCapacity + 3 * pmd::kBurst);
static_assert(transport::frame_payload_for(kMinMtu) == transport::kMinFramePayload);

transport::Parameters parameters_of(const Config& config, const pmd::Link& link) {
  return {.frame_payload = transport::frame_payload_for(config.mtu),
          .peer_timeout = config.peer_timeout,
          .congestion = transport::CongestionPolicy::for_link(link.traits().bits_per_second),
          .acks = transport::AckPolicy::for_link(link.traits().bits_per_second),
          .lendable_packets = config.lendable_packets,
          .bits_per_second = link.traits().bits_per_second,
          .seed = config.seed};
}

Subnet subnet_of(const Config& config) {
  return {config.address, config.prefix_length, config.gateway};
}

channel::Channel::Facts facts_of(const Config& config) {
  return {.subnet = subnet_of(config), .frame_payload = transport::frame_payload_for(config.mtu)};
}

multicast::Groups::Config groups_config_of(const Config& config, const pmd::Link& link) {
  return {.address = config.address,
          .frame_payload = transport::frame_payload_for(config.mtu),
          .largest_cell = transport::frame_payload_for(kMaxMtu),
          .peer_timeout = config.peer_timeout,
          .devices_read = link.traits().needs_mapping};
}

channel::Arena::Wiring wiring_of(const Config& config, pmd::Link& link, const pmd::Pool& pool) {
  channel::Arena::Wiring wiring{.hugepages = config.hugepages, .node = pool.node()};
  if (link.traits().needs_mapping) {
    wiring.mapper = [&link](std::span<std::byte> memory) { return link.map(memory); };
  }
  return wiring;
}

}  // namespace

class Engine::Parts {
 public:
  Parts(const Config& config, pmd::Link& link, pmd::Pool& pool, const Clock& clock,
        const channel::Arena::Wiring& wiring)
      : network{subnet_of(config), config.framing, link, pool, tally, config.seat},
        transport{parameters_of(config, link), network, clock, tally},
        shared{transport,
               tally,
               std::make_shared<channel::Arena>(config.arena_bytes, wiring),
               {.total = config.lendable_packets, .packet_bytes = pool.frame_room()},
               link.traits().bits_per_second},
        intake{shared},
        endpoints{
            facts_of(config), groups_config_of(config, link), wiring, config.seat, shared, intake},
        port{link},
        time{clock} {}

  template <bool kThorough>
  bool turn() noexcept {
    shared.reports = 0;
    const bool worked = work<kThorough>();
    Bell::check_all(shared.bells);
    return worked;
  }

  template <bool kThorough>
  bool work() noexcept {
    const bool reads_clock = kThorough || ++turns % kTurnsPerClockRead == 0;
    const bool caught_up = intake.catch_up() || transport.catch_up();
    transport.settle();
    bool worked = endpoints.settle(kThorough ? SIZE_MAX : kEndpointsPerTurn) || caught_up;
    // Before the timers: an acknowledgement can cancel a probe.
    worked |= transport.receive(!reads_clock && !caught_up);
    if (transport.is_hurried()) return true;
    // Looking at many busy endpoints costs more than a burst, so they get one more for each 32.
    for (std::size_t more = std::min(intake.busy() / pmd::kBurst, kMostExtraBursts);
         more != 0 && transport.receive(false);)
      --more;
    worked |= network.has_served_siblings();
    if (reads_clock) {
      transport.read_clock();
      worked |= transport.retire();
      network.follow_link();
    }
    worked |= transport.expire();
    worked |= kThorough ? intake.take_all() : intake.take_some();
    return intake.is_hurried() || transport.transmit() || worked;
  }

  std::uint32_t turns = 0;
  Tally tally;
  net::Interface network;
  transport::Transport transport;
  Shared shared;
  Intake intake;
  EndpointTable endpoints;
  pmd::Link& port;
  const Clock& time;
  std::optional<Recorder> recorder;
};

Engine::Engine(const Config& config, pmd::Link& link, pmd::Pool& pool, const Clock& clock)
    : borrowed_queue_{config.seat.has_queue ? nullptr
                                            : std::make_unique<net::BorrowedQueue>(
                                                  config.seat, link.traits(), pool)} {
  pmd::Link& way_out = borrowed_queue_ ? *borrowed_queue_ : link;
  parts_ = std::make_unique<Parts>(config, way_out, pool, clock, wiring_of(config, way_out, pool));
}

Engine::~Engine() = default;

bool Engine::turn() noexcept { return parts_->turn<false>(); }

bool Engine::thorough_turn() noexcept { return parts_->turn<true>(); }

void Engine::flush(channel::Outbox& outbox) noexcept {
  parts_->intake.catch_up();
  parts_->intake.take(outbox);
  transmit();
}

bool Engine::send_ahead(channel::Outbox& outbox, const channel::Target& target,
                        Bytes message) noexcept {
  if (parts_->intake.is_hurried() || !parts_->intake.send_ahead(outbox, target, message))
    return false;
  parts_->transport.catch_up();
  parts_->transport.transmit();
  return true;
}

bool Engine::gather(channel::Outbox& outbox, channel::RingPosition written,
                    const channel::Target& target, Bytes message) noexcept {
  parts_->intake.catch_up();
  parts_->transport.catch_up();
  return parts_->intake.gather(outbox, written, target, message);
}

void Engine::transmit() noexcept {
  parts_->intake.catch_up();
  parts_->transport.catch_up();
  parts_->transport.transmit();
  Bell::check_all(parts_->shared.bells);
}

std::uint32_t Engine::reports() const noexcept { return parts_->shared.reports; }

bool Engine::is_hurried() const noexcept { return parts_->transport.is_hurried(); }

Instant Engine::next_deadline() const noexcept { return parts_->transport.next_deadline(); }

channel::Control& Engine::control() noexcept {
  parts_->intake.catch_up();
  parts_->transport.catch_up();
  return parts_->endpoints;
}

void Engine::ask_to_be_roused() noexcept { parts_->endpoints.ask_to_be_roused(); }

void Engine::trim() noexcept { parts_->shared.trim(); }

bool Engine::start_capture(channel::CaptureWriter& ring) noexcept {
  if (parts_->recorder) return false;
  parts_->network.set_wiretap(&parts_->recorder.emplace(parts_->port, parts_->time, ring));
  return true;
}

void Engine::stop_capture() noexcept {
  parts_->network.set_wiretap(nullptr);
  parts_->recorder.reset();
}

Survey Engine::survey() {
  Survey survey{.address = parts_->network.subnet().host, .counters = counters()};
  parts_->endpoints.survey(survey);
  return survey;
}

Counters Engine::counters() const noexcept {
  Counters counters = parts_->tally.read();
  counters[Counter::bytes_copied] +=
      parts_->shared.arena->bytes_kept().load(std::memory_order_relaxed) +
      parts_->port.bytes_copied();
  return counters;
}

}  // namespace pollux::engine
