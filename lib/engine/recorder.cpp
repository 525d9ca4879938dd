#include "engine/recorder.hpp"

#include <array>
#include <cstring>

#include "base/bytes.hpp"
#include "net/headers.hpp"
#include "net/vlan.hpp"

namespace pollux::engine {
namespace {

void copy_start(const pmd::Packet& frame, std::byte* to, std::size_t wanted) noexcept {
  if (wanted > frame.bytes().size()) return frame.copy_to(to);
  std::memcpy(to, frame.data(), wanted);
}

}  // namespace

std::size_t Recorder::receive(std::span<pmd::Packet> packets) noexcept {
  const std::size_t count = link_.receive(packets);
  if (count != 0) record(packets.first(count), Way::in);
  return count;
}

std::size_t Recorder::transmit(std::span<pmd::Packet> packets) noexcept {
  // What the link takes can no longer be read, and what it refuses has not been on the wire.
  std::array<channel::CaptureWriter::Mark, pmd::kBurst + 1> after{ring_.mark()};
  const Instant now = clock_.now();
  for (std::size_t i = 0; i < packets.size(); ++i) {
    add(packets[i], Way::out, now);
    after[i + 1] = ring_.mark();
  }
  const std::size_t taken = link_.transmit(packets);
  ring_.publish(after[taken]);
  return taken;
}

void Recorder::see_loopback(std::span<const pmd::Packet> frames) noexcept {
  record(frames, Way::loopback);
}

void Recorder::record(std::span<const pmd::Packet> frames, Way way) noexcept {
  const Instant now = clock_.now();
  for (const pmd::Packet& frame : frames) add(frame, way, now);
  ring_.publish(ring_.mark());
}

void Recorder::add(const pmd::Packet& frame, Way way, Instant now) noexcept {
  if (way != Way::in || !frame.stripped_tag()) {
    return ring_.add(now, way, frame.size(),
                     [&](std::byte* to, std::size_t kept) { copy_start(frame, to, kept); });
  }
  // On the wire it had its tag.
  ring_.add(now, way, frame.size() + net::kVlanTagBytes, [&](std::byte* to, std::size_t kept) {
    constexpr std::size_t kAddresses = 2 * sizeof(net::MacAddress);
    copy_start(frame, to + net::kVlanTagBytes, kept);
    std::memcpy(to, frame.data(), kAddresses);
    store_all(to + kAddresses, net::Big16{net::EthernetHeader::kVlan},
              net::Big16{frame.stripped_tag().value_or(0)});
  });
}

}  // namespace pollux::engine
