#include "tests/sim/model/network.hpp"

#include <utility>

namespace pollux::sim {
namespace {

constexpr pmd::MacAddress kBroadcast{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

}  // namespace

Network::Network(Scheduler& scheduler, const SwitchOptions& options, Seed seed)
    : scheduler_{scheduler},
      options_{options},
      faults_{scheduler, seed, [this](Frame frame) { forward(std::move(frame)); }} {}

SwitchPort& Network::connect(const pmd::MacAddress& mac, const Cable& cable,
                             const std::function<void(Frame)>& to_host) {
  return ports_.try_emplace(mac, scheduler_, cable, to_host).first->second;
}

void Network::forward(Frame frame) {
  const auto source = ports_.find(frame.source_mac());
  const SwitchPort* const from = source == ports_.end() ? nullptr : &source->second;
  const auto reaches = [from](const SwitchPort& port) {
    return from == nullptr || (&port != from && port.side == from->side);
  };

  if (frame.destination_mac() == kBroadcast) {
    for (auto& [mac, port] : ports_) {
      if (reaches(port)) enqueue(port, copy(frame));
    }
  } else if (const auto to = ports_.find(frame.destination_mac());
             to != ports_.end() && reaches(to->second)) {
    enqueue(to->second, std::move(frame));
  }
}

void Network::enqueue(SwitchPort& port, Frame frame) {
  const std::size_t depth = port.output.depth();
  if (depth >= options_.queue_frames || shared_buffer_full()) {
    ++port.drops;
    return;
  }
  if (depth >= options_.mark_frames && frame.mark_congested()) ++port.marks;
  const Instant departure = port.output.push(std::move(frame));
  if (options_.shared_frames != kUnlimited) departures_.push(departure);
}

bool Network::shared_buffer_full() {
  while (!departures_.empty() && departures_.top() <= scheduler_.now()) departures_.pop();
  return departures_.size() >= options_.shared_frames;
}

}  // namespace pollux::sim
