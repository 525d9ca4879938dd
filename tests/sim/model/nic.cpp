#include "tests/sim/model/nic.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace pollux::sim {

Nic::Nic(Scheduler& scheduler, Network& network, pmd::Pool& pool, const pmd::MacAddress& mac,
         const NicOptions& options, const std::function<void()>& wake)
    : scheduler_{scheduler},
      pool_{pool},
      mac_{mac},
      options_{options},
      wake_{wake},
      output_{scheduler, options.cable,
              [&network](Frame frame) { network.receive(std::move(frame)); }},
      switch_port_{network.connect(mac, options.cable,
                                   [this](Frame frame) { on_arrival(std::move(frame)); })},
      room_{scheduler, wake},
      arrived_{scheduler.memory()} {}

pmd::LinkTraits Nic::traits() const noexcept {
  return {
      .mac = mac_, .trusted = options_.trusted, .bits_per_second = options_.cable.bits_per_second};
}

std::size_t Nic::receive(std::span<pmd::Packet> packets) noexcept {
  std::size_t count = 0;
  for (; count < packets.size() && !arrived_.empty(); arrived_.pop_front()) {
    const Frame& frame = arrived_.front();
    pmd::Packet packet = pool_.allocate();
    if (!packet || frame.bytes.size() > pool_.frame_room()) {
      ++missed_;
      continue;
    }
    packet.resize(frame.bytes.size());
    std::memcpy(packet.data(), frame.bytes.data(), frame.bytes.size());
    packets[count++] = std::move(packet);
  }
  return count;
}

std::size_t Nic::transmit(std::span<pmd::Packet> packets) noexcept {
  const std::size_t count = std::min(packets.size(), options_.transmit_frames - output_.depth());
  for (pmd::Packet& packet : packets.first(count)) {
    Frame frame{std::pmr::vector<std::byte>(std::max(packet.size(), Frame::kMinBytes),
                                            scheduler_.memory())};
    packet.copy_to(frame.bytes.data());
    packet = {};
    output_.push(std::move(frame));
  }
  if (count < packets.size()) room_.set_no_later_than(output_.next_departure());
  return count;
}

void Nic::on_arrival(Frame frame) {
  if (arrived_.size() == options_.receive_frames) {
    ++missed_;
    return;
  }
  arrived_.push_back(std::move(frame));
  wake_();
}

}  // namespace pollux::sim
