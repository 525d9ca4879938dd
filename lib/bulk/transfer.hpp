#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/intrusive.hpp"
#include "transport/mailbox.hpp"

namespace pollux::bulk {

/// A message of several frames, or an operation on a region, while it arrives.
struct Transfer : transport::Landing, Pinned {
  enum class Kind : std::uint8_t { allocated, posted, scattered, remote };

  explicit Transfer(const transport::Offer& offer) noexcept
      : Landing{.size = offer.size, .missing = offer.size},
        frames{offer.frames},
        first{offer.first} {}

  Kind kind = Kind::remote;
  std::uint32_t frames;
  transport::Seq first;

  /// For a message: its memory, or its lists of packets and pieces.
  std::span<std::byte> block;
  /// What a posted buffer could take.
  std::size_t capacity = 0;
  transport::ReceiveBudget::Room room{};

  /// For an operation. It stands in a region's list while it may write there.
  transport::RemoteHead head;
  ListHook of_region;
  /// For the reply to a get of ours.
  const transport::Parcel* request = nullptr;

  /// For `Grants`.
  ListHook ranked;
  std::uint64_t serial = 0;
  std::uint32_t granted = 0;
  transport::Task* receiver = nullptr;
};

}  // namespace pollux::bulk
