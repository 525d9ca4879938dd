#pragma once

#include <cstddef>
#include <cstdint>

#include "base/mapping.hpp"
#include "base/time.hpp"
#include "transport/wire.hpp"

namespace pollux::transport {

/// Joins fragments, in any order, in a fixed table for all peers. A frame that loses its place
/// there is simply lost, and is sent again.
class Defragmenter {
 public:
  /// `largest` is the largest body that it joins.
  explicit Defragmenter(std::size_t largest) : largest_{largest}, bodies_{kSlots * largest} {}

  [[nodiscard]] bool is_sound(const FragmentHead& head, Bytes part) const noexcept;

  /// For one that `is_sound`. Returns the body if it is now whole, until the next call.
  [[nodiscard]] Bytes add(std::uint64_t peer_key, const Header& header, const FragmentHead& head,
                          Bytes part, Instant now) noexcept;

 private:
  static constexpr unsigned kSlotBits = 8;
  static constexpr std::size_t kSlots = std::size_t{1} << kSlotBits;

  struct Name {
    friend bool operator==(const Name&, const Name&) = default;

    std::uint64_t peer_key;
    Token token;
    Seq seq;
    std::uint16_t total;
    std::uint8_t count;
  };
  struct Slot {
    Name name;
    /// A bit for each fragment. 0 in a free slot.
    std::uint32_t missing;
    Instant begun;
  };

  std::size_t largest_;
  Mapping slots_{kSlots * sizeof(Slot)};
  Mapping bodies_;
};

}  // namespace pollux::transport
