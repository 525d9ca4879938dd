#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/intrusive.hpp"
#include "channel/outbox.hpp"
#include "engine/inbox.hpp"
#include "transport/mailbox.hpp"

namespace pollux::engine {

/// Moves the requests in every outbox to the transport.
///
/// Outboxes in use are looked at on every turn, and a few of the others in rotation, so that idle
/// endpoints cost a turn nothing and a sender never has to ring a bell.
class Intake : Pinned {
 public:
  Intake(transport::Transport& transport, Tally& tally) noexcept
      : transport_{transport}, tally_{tally} {}

  [[nodiscard]] channel::Outbox& add(channel::Channel& channel, transport::Mailbox& mailbox);
  void remove(channel::Channel& channel) noexcept;

  /// Each says whether it found any.
  bool take(channel::Outbox& outbox) noexcept { return drain(*sources_[outbox.id()]); }
  bool take_some() noexcept;
  bool take_all() noexcept;

 private:
  using Record = channel::RingReader<channel::Request>::Record;

  struct Source {
    channel::RingReader<channel::Request> ring;
    transport::Mailbox& mailbox;
    /// Among its channel's outboxes.
    std::uint32_t index;
    std::uint32_t idle_turns = 0;
    ListHook hot;
  };

  bool drain(Source& source) noexcept;
  void apply(Source& source, const Record& record) noexcept;

  transport::Transport& transport_;
  Tally& tally_;
  List<Source, &Source::hot> hot_;
  /// By outbox id. Null where one has gone.
  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<std::uint32_t> free_ids_;
  std::size_t rotation_ = 0;
};

}  // namespace pollux::engine
