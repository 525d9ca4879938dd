#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/pinned.hpp"
#include "pmd-glue/loans.hpp"
#include "pmd-glue/packet.hpp"

namespace pollux::pmd {

using MacAddress = std::array<std::uint8_t, 6>;

/// Of Pollux's frames without IP: the first of the two that IEEE 802 leaves for local use.
inline constexpr std::uint16_t kRawEtherType = 0x88b5;

struct LinkTraits {
  MacAddress mac{};
  /// Frames go from memory to memory and cannot be damaged, so they need no checksum.
  bool trusted = false;
  /// 0 for a software port, whose pace is that of the cores at its ends.
  std::uint64_t bits_per_second = 0;
  /// A device reads the frames, and can read only memory that `Link::map` has shown it.
  bool needs_mapping = false;
  /// The device completes UDP checksums on request, and says which received ones are right.
  bool adds_checksums = false;
  bool checks_checksums = false;
  /// If set, it grows whenever the link has come up.
  const std::atomic<std::uint32_t>* times_up = nullptr;
};

/// One queue pair of a port, or whatever stands in for it. One thread at a time.
class Link : Pinned {
 public:
  virtual ~Link() = default;

  [[nodiscard]] virtual LinkTraits traits() const noexcept = 0;

  /// Fills empty `packets`, at most `kBurst`, from the front and returns how many.
  [[nodiscard]] virtual std::size_t receive(std::span<Packet> packets) noexcept = 0;

  /// Takes from the front of `packets`, at most `kBurst`, leaves those empty and returns how many.
  [[nodiscard]] virtual std::size_t transmit(std::span<Packet> packets) noexcept = 0;

  [[nodiscard]] virtual Loans& loans() noexcept { return loans_; }

  /// For a link that `needs_mapping`: lets it read `memory` for as long as the result lives. Null
  /// if it cannot. Any thread may call this one and the next, at any time.
  [[nodiscard]] virtual std::shared_ptr<void> map(std::span<std::byte> /*memory*/) { return {}; }
  /// Lent bytes that it had to copy after all.
  [[nodiscard]] virtual std::uint64_t bytes_copied() const noexcept { return 0; }

 private:
  /// Someone is waiting for lent memory, which a driver may keep until more frames follow.
  virtual void recall() noexcept {}

  Loans loans_{[this] { recall(); }};
};

}  // namespace pollux::pmd
