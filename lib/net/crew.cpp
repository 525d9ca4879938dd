#include "net/crew.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace pollux::net {
namespace {

/// A full ring drops, so where the pool allows it holds all that can come while its engine wakes.
constexpr std::size_t kMostArrivals = 4096;
constexpr std::size_t kFewestArrivals = 2 * pmd::kBurst;
/// A full ring pushes back, so this is only what one turn can send.
constexpr std::size_t kDepartures = 4 * pmd::kBurst;

}  // namespace

Crew::Crew(const Shape& shape, Wake wake) : shape_{shape}, wake_{std::move(wake)} {
  if (size() == 1) return;
  const std::size_t quarter = std::bit_floor(shape.packets / size() / 4);
  while (arrivals_.size() < size())
    arrivals_.emplace_back(std::clamp(quarter, kFewestArrivals, kMostArrivals));
  while (departures_.size() < shape.queues) departures_.emplace_back(kDepartures);
}

std::size_t Crew::packets_each() const noexcept {
  std::size_t in_rings = shape_.queues < size() ? shape_.queues * kDepartures : 0;
  for (const pmd::PacketRing& ring : arrivals_) in_rings += ring.capacity();
  return (shape_.packets - std::min(shape_.packets, in_rings)) / size();
}

}  // namespace pollux::net
