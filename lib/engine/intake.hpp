#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/intrusive.hpp"
#include "channel/outbox.hpp"
#include "engine/endpoint.hpp"
#include "engine/shared.hpp"

namespace pollux::engine {

/// Moves the requests in every outbox to the transport.
///
/// Outboxes in use are looked at on every turn, and a few of the others in rotation, so that idle
/// endpoints cost a turn nothing and a sender never has to ring a bell. One that its thread flushes
/// needs no looking at.
class Intake : Pinned {
 public:
  explicit Intake(Shared& shared) noexcept
      : shared_{shared}, transport_{shared.transport}, tally_{shared.tally} {}

  [[nodiscard]] channel::Outbox& add(Endpoint& endpoint);
  void remove(channel::Channel& channel) noexcept;

  /// About how many outboxes were in use up to the last `take_some`.
  [[nodiscard]] std::size_t busy() const noexcept { return busy_; }

  /// Each says whether it found any.
  bool take(channel::Outbox& outbox) noexcept { return drain(note_flushed(outbox)); }
  bool take_some() noexcept;
  bool take_all() noexcept;
  [[nodiscard]] bool send_ahead(channel::Outbox& outbox, const channel::Target& target,
                                Bytes message) noexcept;
  [[nodiscard]] bool gather(channel::Outbox& outbox, channel::RingPosition written,
                            const channel::Target& target, Bytes message) noexcept;
  /// Whether `take_some` has sent a lone message and left its bookkeeping for `catch_up`, which
  /// must then come before anything else. The thread may meanwhile serve another port.
  [[nodiscard]] bool is_hurried() const noexcept { return rally_send_.flow != nullptr; }
  bool catch_up() noexcept {
    if (!is_hurried()) return false;
    finish_rally_send();
    return true;
  }
  /// These take all that had been written when they were called.
  void take_written(channel::Outbox& outbox) noexcept { drain_written(*sources_[outbox.id()]); }
  void take_written() noexcept;

 private:
  using Record = channel::RingReader<channel::Request>::Record;

  struct Source {
    channel::RingReader<channel::Request> ring;
    Endpoint& endpoint;
    /// Set for a tenant's.
    transport::Census* census;
    /// Among its channel's outboxes.
    std::uint32_t index;
    std::uint32_t idle_turns = 0;
    ListHook hot;
  };

  /// The first record of `source` has left on `flow`.
  struct RallySend {
    Source* source = nullptr;
    Record record;
    transport::FlowSender* flow = nullptr;
  };

  [[nodiscard]] static transport::Submission submission_for(const Source& source,
                                                            const channel::Target& target,
                                                            Bytes packed) noexcept;
  [[nodiscard]] Source& note_flushed(const channel::Outbox& outbox) noexcept {
    if (std::exchange(last_flushed_, outbox.id()) != outbox.id()) ++flushed_;
    return *sources_[outbox.id()];
  }
  [[nodiscard]] static transport::LoneMessage lone_message(const Source& source,
                                                           const channel::Target& target,
                                                           Bytes bytes) noexcept;
  void count_lone(const Source& source, Bytes message) noexcept;
  void record_ahead(transport::FlowSender& flow, const Source& source,
                    const channel::Target& target, Bytes message) noexcept;
  /// The next record, unless there is none or it must wait. A tenant's is checked, and lasts until
  /// the next call.
  [[nodiscard]] Record read(Source& source) noexcept;
  [[nodiscard]] Record inspect(const Endpoint& endpoint, const Record& record) noexcept;
  [[nodiscard]] bool try_send_in_rally(Source& source) noexcept;
  void finish_rally_send() noexcept;
  bool drain(Source& source, bool first = true) noexcept;
  /// The same for one that was not flushed, and so is worth looking at again.
  bool drain_found(Source& source, bool first) noexcept;
  void drain_written(Source& source) noexcept;
  /// `alone` says that no other record is there to share a frame or a burst with it.
  void apply(Source& source, const Record& record, bool alone) noexcept;
  void apply_large(Endpoint& endpoint, transport::Submission submission, Bytes rest, bool copied,
                   bool alone) noexcept;
  void submit(Endpoint& endpoint, const transport::Submission& submission, bool alone) noexcept {
    if (multicast::Member* const member = endpoint.member()) [[unlikely]] {
      member->submit(submission);
    } else if (!alone || !transport_.try_send_ahead(endpoint, submission)) {
      transport_.submit(endpoint, submission);
    }
    endpoint.count_sent(submission.messages);
  }

  Shared& shared_;
  transport::Transport& transport_;
  Tally& tally_;
  RallySend rally_send_;
  List<Source, &Source::hot> hot_;
  /// By outbox id. Null where one has gone.
  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<std::uint32_t> free_ids_;
  std::size_t rotation_ = 0;
  std::size_t busy_ = 0;
  std::size_t flushed_ = 0;
  std::uint32_t last_flushed_ = 0;
  std::array<std::byte, channel::RingMemory::kMaxBody> inspected_{};
};

}  // namespace pollux::engine
