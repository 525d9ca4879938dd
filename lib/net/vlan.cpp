#include "net/vlan.hpp"

#include <array>
#include <utility>

#include "base/bytes.hpp"
#include "net/headers.hpp"

namespace pollux::net {
namespace {

struct TaggedHeader {
  EthernetHeader outer;
  Big16 control;
  Big16 type;
};
static_assert(sizeof(TaggedHeader) == sizeof(EthernetHeader) + kVlanTagBytes);

/// The other bits are a priority.
Vlan vlan_in(std::uint16_t control) noexcept { return static_cast<Vlan>(control & 0xfffU); }

}  // namespace

void add_tag(pmd::Packet& frame, Vlan vlan) noexcept {
  const auto plain = load<EthernetHeader>(frame.data());
  frame.grow_front(kVlanTagBytes);
  store(frame.data(), TaggedHeader{{plain.destination, plain.source, EthernetHeader::kVlan},
                                   std::to_underlying(vlan),
                                   plain.type});
}

bool remove_tag(pmd::Packet& frame, Vlan ours) noexcept {
  if (const auto stripped = frame.stripped_tag()) {
    // A virtual function may be put in a VLAN by its host, and be shown the tag all the same.
    return ours == Vlan::none || vlan_in(*stripped) == ours;
  }
  if (frame.bytes().size() < sizeof(TaggedHeader)) return ours == Vlan::none;
  const auto tagged = load<TaggedHeader>(frame.data());
  if (tagged.outer.type != EthernetHeader::kVlan) return ours == Vlan::none;
  frame.shrink_front(kVlanTagBytes);
  store(frame.data(), EthernetHeader{tagged.outer.destination, tagged.outer.source, tagged.type});
  return vlan_in(tagged.control) == ours;
}

}  // namespace pollux::net
