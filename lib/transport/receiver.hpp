#pragma once

#include <cstdint>
#include <optional>

#include "transport/context.hpp"
#include "transport/duplicate_filter.hpp"
#include "transport/mailbox.hpp"
#include "transport/middle_head.hpp"
#include "transport/reassembler.hpp"
#include "transport/reorder_buffer.hpp"

namespace pollux::transport {

/// The receiving end of a flow: accepts each frame once, delivers, and acknowledges.
class Receiver final : public Task {
 public:
  Receiver(Context& context, PeerRecord& peer) noexcept;
  ~Receiver() override;

  /// `kOrdered` is the flow's mode. Without it, only the parts of large messages ever wait.
  template <bool kOrdered>
  void on_data(const Frame& frame, pmd::Packet& packet, bool congested) noexcept;
  [[nodiscard]] bool expects(Seq seq) const noexcept { return seq == received_.missing(); }
  /// Takes from the front of `packets` those that follow frame `seq`, which had `head`, in the
  /// middle of a message. Returns how many.
  [[nodiscard]] std::size_t on_middle(const MiddleHead& head, Seq seq,
                                      std::span<pmd::Packet> packets) noexcept;
  void on_probe(Instant stamp) noexcept;
  void on_taken(Seq below) noexcept;

  /// Puts the acknowledgement in the header of a frame that is going that way.
  [[gnu::always_inline]] void acknowledge(Header& header) noexcept {
    header.ack_token = peer_.inbound.token;
    header.ack = accepted();
    header.credit = Coarse{credit()};
    if (const Duration delay = context_.now() - arrived_at_; delay != Duration{}) {
      header.ack_delay = Coarse{static_cast<std::uint64_t>(delay / kDelayUnit)};
    }
    unacked_ = 0;
  }
  /// False if the pool is dry.
  bool send_ack() noexcept;

  bool transmit() noexcept override;
  void expire() noexcept override;

 private:
  enum class Verdict : std::uint8_t { used, early, no_room, malformed };

  /// All before this have been delivered or placed.
  [[nodiscard]] Seq accepted() const noexcept {
    return held_.empty() ? received_.missing() : std::min(received_.missing(), held_.first());
  }
  [[nodiscard]] bool is_stalled() const noexcept { return accepted() != received_.missing(); }
  [[nodiscard, gnu::always_inline]] std::uint32_t credit() noexcept {
    const std::uint32_t frames = mailbox_.budget.credit();
    return frames != 0 && !refused_ && !received_.has_hole() && held_.empty() &&
                   message_.landing() == nullptr
               ? frames
               : strained_credit(frames);
  }
  [[nodiscard]] std::uint32_t strained_credit(std::uint32_t frames) noexcept;

  /// `in_turn` says that all earlier frames have been used, `may_deliver` that whole messages need
  /// not wait for that.
  Verdict use(const Frame& frame, pmd::Packet& packet, bool in_turn, bool may_deliver,
              bool forced) noexcept;
  Verdict use_begin(const Frame& frame, pmd::Packet& packet, bool in_turn, bool may_deliver,
                    bool forced) noexcept;
  Verdict deliver(Bytes packed, pmd::Packet& packet, bool may_deliver, bool forced) noexcept;
  Verdict landed(std::size_t bytes) noexcept;
  Verdict reject(Counter cause) noexcept;
  void use_held() noexcept;
  void follow_confirmations(const Header* arrived) noexcept;
  void ack_now() noexcept {
    ack_due_ = true;
    context_.scheduler.wake_first(*this);
  }

  Context& context_;
  PeerRecord& peer_;
  Mailbox& mailbox_;
  Peer sender_;
  DuplicateFilter received_;
  ReorderBuffer held_;
  Reassembler message_;

  std::uint32_t unacked_ = 0;
  /// For the next acknowledgement.
  std::uint8_t flags_ = 0;
  bool ack_due_ = false;
  /// A frame was dropped for want of room.
  bool refused_ = false;
  /// The sender has been told to stop.
  bool starved_ = false;
  /// The sender broke the protocol in a frame that was already acknowledged.
  bool broken_ = false;
  bool heard_ = true;
  Instant arrived_at_;
  Instant ack_by_;
  Instant probe_;
  Instant next_look_;
  Duration quiet_{};

  /// One past the last frame that asked for `kConfirm`, until a receipt covers it.
  std::optional<Seq> confirm_below_;
  Seq receipted_;
  Seq taken_;
  std::uint32_t receipts_ = 0;
};

}  // namespace pollux::transport
