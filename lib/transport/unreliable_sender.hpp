#pragma once

#include "transport/sender.hpp"

namespace pollux::transport {

/// Mode `unreliable`: framing and nothing else. It exists only while messages keep coming.
class UnreliableSender final : public Sender {
 public:
  UnreliableSender(Context& context, PeerRecord& peer) noexcept;

  bool transmit() noexcept override;
  void settle() noexcept override;
  void expire() noexcept override;

 private:
  /// How long messages have waited for the host to answer.
  Duration unanswered_{};
  Duration interval_{};
  Instant looked_at_;
};

}  // namespace pollux::transport
