#pragma once

#include <cstdint>

#include "bulk/regions.hpp"
#include "bulk/transfer.hpp"
#include "transport/transport.hpp"

namespace pollux::bulk {

/// Carries out peers' operations on our regions, and takes the replies to ours.
///
/// A request is a message of its flow, so it runs once and in its turn. Its reply is a message of
/// the flow back.
class RemoteMemory {
 public:
  RemoteMemory(transport::Transport& transport, Regions& regions) noexcept
      : transport_{transport}, regions_{regions} {}

  /// False while it must wait for room. An endpoint that is not `serving` takes only replies.
  [[nodiscard]] bool may_begin(const transport::PeerRecord& peer, const transport::RemoteHead& head,
                               bool serving) const noexcept;
  [[nodiscard]] static bool owes_reply(const transport::PeerRecord& peer) noexcept;
  /// Says where the bytes of an operation, or of a reply, go.
  void begin(transport::PeerRecord& peer, Transfer& transfer) const noexcept;
  void complete(transport::PeerRecord& peer, Transfer& transfer) noexcept;

  /// A large parcel of ours has ended, so nothing more may be written for it.
  static void stop_filling(const transport::Parcel& parcel) noexcept;

 private:
  using Fault = transport::RemoteHead::Fault;

  /// Null, with `fault` set, unless the peer may do that.
  [[nodiscard]] Region* check(const transport::PeerRecord& peer, transport::RemoteHead& head,
                              std::uint64_t size, Rights needed) const noexcept;
  void reply(transport::PeerRecord& peer, const Transfer& request, std::uint64_t value,
             const transport::Piece* data) noexcept;
  static void take_reply(transport::PeerRecord& peer, const Transfer& transfer) noexcept;

  transport::Transport& transport_;
  Regions& regions_;
};

}  // namespace pollux::bulk
