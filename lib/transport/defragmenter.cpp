#include "transport/defragmenter.hpp"

#include <chrono>

namespace pollux::transport {
namespace {

constexpr std::size_t kMaxFragments = 31;
/// Far less than a flow's numbers take to come round again.
constexpr Duration kFragmentLifetime = std::chrono::seconds{1};
constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

}  // namespace

bool Defragmenter::is_sound(const FragmentHead& head, Bytes part) const noexcept {
  return head.index < head.count && head.count <= kMaxFragments && head.total <= largest_ &&
         head.offset() < head.total && part.size() == head.length();
}

Bytes Defragmenter::add(std::uint64_t peer_key, const Header& header, const FragmentHead& head,
                        Bytes part, Instant now) noexcept {
  // A flow's frames take neighbouring slots, so only those far apart can collide.
  const std::size_t index =
      ((peer_key * kGoldenRatio >> (64 - kSlotBits)) + header.seq.value()) % kSlots;
  Slot& slot = slots_.as<Slot>()[index];
  const Name name{peer_key, header.token, header.seq, head.total, head.count};
  if (slot.missing == 0 || slot.name != name || now - slot.begun > kFragmentLifetime) {
    slot = {name, (1U << head.count) - 1, now};
  }
  std::byte* const body = bodies_.as<std::byte>() + index * largest_;
  copy_bytes(body + head.offset(), part);
  slot.missing &= ~(1U << head.index);
  return slot.missing == 0 ? Bytes{body, head.total} : Bytes{};
}

}  // namespace pollux::transport
