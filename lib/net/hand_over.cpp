// What an interface does when other engines share its address.

#include <algorithm>
#include <bit>
#include <limits>

#include "base/bytes.hpp"
#include "base/steering.hpp"
#include "net/interface.hpp"

namespace pollux::net {

[[gnu::noinline]] void Interface::hand_over() noexcept {
  static_assert(kMaxEngines <= std::numeric_limits<Siblings>::digits);
  Siblings given = 0;
  std::span<pmd::Packet> rest = std::span{received_}.first(std::exchange(received_count_, 0));
  while (!rest.empty()) {
    const std::size_t engine = engine_of(rest.front());
    const std::span run{rest.begin(), std::ranges::find_if(rest, [&](const pmd::Packet& frame) {
                          return engine_of(frame) != engine;
                        })};
    rest = rest.subspan(run.size());
    if (engine != seat_.index) {
      given |= give(run, engine);
      continue;
    }
    for (pmd::Packet& frame : run) {
      given |= spread_arp(frame);
      received_[received_count_++] = std::move(frame);
    }
  }
  served_siblings_ = given != 0;
  for (; given != 0; given &= given - 1)
    seat_.crew->wake(static_cast<std::size_t>(std::countr_zero(given)));

  received_count_ += seat_.crew->arrivals(seat_.index)
                         .pop(std::span{received_}.subspan(received_count_, pmd::kBurst));
  // A burst at a time, so that our own flows get in between.
  if (seat_.has_queue && departures_end_ == 0) take_departures();
}

std::size_t Interface::engine_of(const pmd::Packet& frame) const noexcept {
  return is_datagram(frame)
             ? engine_for(DatagramHeaders::of(frame).udp.destination_port, seat_.crew->size())
             : seat_.index;
}

Interface::Siblings Interface::give(std::span<pmd::Packet> frames, std::size_t engine) noexcept {
  const std::size_t taken = seat_.crew->arrivals(engine).push(frames);
  tally_.add(Counter::frames_handed_over, taken);
  tally_.add(Counter::drop_hand_over, frames.size() - taken);
  pmd::drop_all(frames.subspan(taken));
  return Siblings{1} << engine;
}

Interface::Siblings Interface::spread_arp(const pmd::Packet& frame) noexcept {
  if (frame.bytes().size() < sizeof(ArpFrame)) return 0;
  auto arp = load<ArpFrame>(frame.data());
  if (arp.ethernet.type != EthernetHeader::kArp || !arp_.is_for_us(arp)) return 0;
  // The siblings learn as much from a reply, and only we answer.
  arp.operation = ArpFrame::kReply;
  Siblings given = 0;
  for (std::size_t engine = 0; engine < seat_.crew->size(); ++engine) {
    pmd::Packet news = engine != seat_.index ? allocate() : pmd::Packet{};
    if (!news) continue;
    news.resize(sizeof arp);
    store(news.data(), arp);
    given |= give({&news, 1}, engine);
  }
  return given;
}

void Interface::take_departures() noexcept {
  pmd::PacketRing& ring = seat_.crew->departures(seat_.index);
  for (std::size_t count = 0; count < pmd::kBurst && !outgoing_.full(); ++count) {
    pmd::Packet frame;
    if (ring.pop({&frame, 1}) == 0) return;
    outgoing_.push(std::move(frame));
    departures_end_ = outgoing_.size();
    served_siblings_ = true;
  }
}

}  // namespace pollux::net
