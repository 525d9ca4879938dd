#include "net/faulty_link.hpp"

#include <algorithm>
#include <utility>

namespace pollux::net {

FaultyLink::FaultyLink(pmd::Link& inner, pmd::Pool& pool, const Faults& faults,
                       std::uint64_t seed) noexcept
    : inner_{inner}, pool_{pool}, faults_{faults}, random_{seed} {}

pmd::LinkTraits FaultyLink::traits() const noexcept {
  pmd::LinkTraits traits = inner_.traits();
  // A device would put a right checksum on the damaged frame.
  if (faults_.corrupt > 0) traits.trusted = traits.adds_checksums = traits.checks_checksums = false;
  return traits;
}

std::size_t FaultyLink::receive(std::span<pmd::Packet> packets) noexcept {
  age_held(&Held::calls_left);
  drain();
  return inner_.receive(packets);
}

std::size_t FaultyLink::transmit(std::span<pmd::Packet> packets) noexcept {
  age_held(&Held::calls_left);
  if (!drain()) return 0;
  const std::size_t count = std::min(packets.size(), pmd::kBurst);
  for (pmd::Packet& packet : packets.first(count)) harm(std::move(packet));
  drain();
  return count;
}

bool FaultyLink::happens(double fraction) noexcept {
  // Not a standard distribution, whose results differ between libraries.
  return fraction > 0 && static_cast<double>(random_() >> 11U) * 0x1p-53 < fraction;
}

void FaultyLink::harm(pmd::Packet packet) noexcept {
  if (happens(faults_.drop)) return;
  if (happens(faults_.duplicate)) enqueue(pool_.copy(packet));
  if (happens(faults_.corrupt)) flip_a_bit(packet);
  if (!packet || (happens(faults_.reorder) && hold(packet))) return;
  enqueue(std::move(packet));
  age_held(&Held::overtakers_left);
}

void FaultyLink::flip_a_bit(pmd::Packet& packet) noexcept {
  // The sender may share the original. With no mbuf for a copy, the frame is lost instead.
  packet = pool_.copy(packet);
  if (!packet || packet.size() == 0) return;
  const std::uint64_t bit = random_() % (packet.size() * 8);
  packet.bytes()[bit / 8] ^= std::byte{1} << (bit % 8);
}

bool FaultyLink::hold(const pmd::Packet& packet) noexcept {
  if (held_count_ == kMaxHeld) return false;
  // A copy, as the original may point into memory that its sender is about to reuse.
  pmd::Packet copy = pool_.copy(packet);
  if (!copy) return false;
  const auto overtakers = static_cast<unsigned>(1 + random_() % kMaxOvertakers);
  held_[held_count_++] = {std::move(copy), overtakers, kMaxCallsHeld};
  return true;
}

void FaultyLink::age_held(unsigned Held::* allowance) noexcept {
  for (std::size_t i = 0; i < held_count_;) {
    if (--(held_[i].*allowance) != 0) {
      ++i;
      continue;
    }
    enqueue(std::move(held_[i].packet));
    std::swap(held_[i], held_[--held_count_]);
  }
}

void FaultyLink::enqueue(pmd::Packet packet) noexcept {
  if (packet) queue_[queue_end_++] = std::move(packet);
}

bool FaultyLink::drain() noexcept {
  while (queue_begin_ != queue_end_) {
    const std::size_t offered = std::min(queue_end_ - queue_begin_, pmd::kBurst);
    const std::size_t taken = inner_.transmit(std::span{queue_}.subspan(queue_begin_, offered));
    queue_begin_ += taken;
    if (taken < offered) return false;
  }
  queue_begin_ = queue_end_ = 0;
  return true;
}

}  // namespace pollux::net
