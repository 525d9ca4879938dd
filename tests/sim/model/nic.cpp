#include "tests/sim/model/nic.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/steering.hpp"
#include "tests/sim/model/world.hpp"

namespace pollux::sim {
namespace {

constexpr std::size_t kMaxSegments = 8;

}  // namespace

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
      arrived_(options.queues, scheduler.memory()) {}

pmd::LinkTraits Nic::traits() const noexcept {
  return {.mac = mac_,
          .trusted = options_.trusted,
          .bits_per_second = options_.cable.bits_per_second,
          .needs_mapping = options_.reach != Reach::anything};
}

std::size_t Nic::receive(std::size_t queue, std::span<pmd::Packet> packets) noexcept {
  auto& arrived = arrived_[queue];
  std::size_t count = 0;
  for (; count < packets.size() && !arrived.empty(); arrived.pop_front()) {
    const Frame& frame = arrived.front();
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
  const std::size_t count =
      std::min(packets.size(), options_.transmit_frames - output_.depth() - stalled_.size());
  for (pmd::Packet& packet : packets.first(count)) {
    if (scheduler_.now() < stalled_until_ || !stalled_.empty()) {
      stalled_.push_back(std::move(packet));
    } else {
      send(std::move(packet));
    }
  }
  if (count < packets.size() && output_.depth() != 0)
    room_.set_no_later_than(output_.next_departure());
  return count;
}

std::shared_ptr<void> Nic::map(std::span<std::byte> memory) {
  if (options_.reach == Reach::nothing) return nullptr;
  auto mapping = std::make_shared<Bytes>(memory);
  mappings_.push_back(mapping);
  return mapping;
}

void Nic::reset() noexcept {
  for (auto& queue : arrived_) queue.clear();
  stalled_.clear();
}

void Nic::send(pmd::Packet packet) {
  for (const rte_mbuf* part = packet.mbuf(); part != nullptr; part = part->next) {
    if (RTE_MBUF_HAS_EXTBUF(part) &&
        !reaches({rte_pktmbuf_mtod(part, std::byte*), part->data_len})) {
      World::fail("a NIC was lent memory that is not mapped");
    }
  }
  if (packet.mbuf()->nb_segs > kMaxSegments) World::fail("a NIC was given too long a chain");
  Frame frame{
      std::pmr::vector<std::byte>(std::max(packet.size(), Frame::kMinBytes), scheduler_.memory())};
  packet.copy_to(frame.bytes.data());
  output_.push(std::move(frame));
}

void Nic::end_stall() {
  for (pmd::Packet& packet : std::exchange(stalled_, {})) send(std::move(packet));
  wake_();
}

bool Nic::reaches(Bytes bytes) const {
  return options_.reach == Reach::anything || std::ranges::any_of(mappings_, [&](const auto& weak) {
           const std::shared_ptr<Bytes> mapping = weak.lock();
           return mapping && mapping->begin() <= bytes.begin() && bytes.end() <= mapping->end();
         });
}

std::size_t Nic::queue_for(const Frame& frame) const noexcept {
  if (options_.queues == 1) return 0;
  if (const std::size_t engines = options_.rules_for_engines; engines != 0)
    return frame.is_udp() ? engine_for(frame.destination().port, engines) % options_.queues : 0;
  std::uint64_t flow = frame.source_mac().back();
  if (frame.is_udp()) flow = (flow << 16U | frame.source().port) << 16U | frame.destination().port;
  return Random{Seed{options_.hash_key ^ flow}}.next() % options_.queues;
}

void Nic::on_arrival(Frame frame) {
  auto& arrived = arrived_[queue_for(frame)];
  if (arrived.size() == options_.receive_frames) {
    ++missed_;
    return;
  }
  arrived.push_back(std::move(frame));
  wake_();
}

}  // namespace pollux::sim
