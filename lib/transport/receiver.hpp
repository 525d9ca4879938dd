#pragma once

#include <chrono>
#include <cstddef>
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

  [[nodiscard]] bool is_new(Seq seq) const noexcept { return seq >= received_.end(); }
  /// Takes from the front of `packets` those that follow frame `seq`, which had `head`, in the
  /// middle of a message. Returns how many.
  [[nodiscard]] std::size_t on_middle(const MiddleHead& head, Seq seq,
                                      std::span<pmd::Packet> packets) noexcept;
  /// Delivers a frame of one message if nothing about it or the flow is unusual. `plan_late_ack`
  /// must follow.
  [[nodiscard, gnu::always_inline]] bool take_lone(Seq seq, pmd::Packet& packet) noexcept {
    if (seq != expected() || !is_calm() || confirm_below_ ||
        !mailbox_.deliver({sender_, packet.bytes().subspan(offsetof(LoneHead, length)), 1},
                          packet)) {
      return false;
    }
    received_.add_next();
    heard_ = true;
    arrived_at_ = context_.now();
    ++unacked_;
    return true;
  }
  /// Sees to it that what has arrived is acknowledged, if no frame of ours does that first.
  void plan_ack() noexcept;
  /// The same once the clock has been read for a frame that was taken without.
  void plan_late_ack() noexcept {
    arrived_at_ = std::max(arrived_at_, context_.arrival());
    plan_ack();
  }
  void on_probe(Instant stamp) noexcept;
  void on_taken(Seq below) noexcept;

  /// Puts the acknowledgement in the header of a frame that is going that way.
  [[gnu::always_inline]] void acknowledge(Header& header) noexcept {
    header.ack_token = peer_.inbound.token;
    header.ack = accepted();
    header.credit = Coarse{credit()};
    if (const Duration delay = context_.now() - arrived_at_; delay != Duration{}) {
      header.set_delay(delay);
    }
    unacked_ = 0;
  }
  /// The credit that a `NextFrame` may carry, or 0.
  [[nodiscard]] std::uint32_t calm_credit() const noexcept {
    return is_calm() ? mailbox_.budget.credit() : 0;
  }
  /// Whether a header that was written in advance acknowledges just what has arrived.
  [[nodiscard]] bool agrees_with(const Header& header) const noexcept {
    return header.ack == received_.missing() && header.ack_token == peer_.inbound.token &&
           held_.empty() && context_.now() - arrived_at_ < context_.parameters.acks.negligible;
  }
  /// Such a header has left.
  void on_acknowledged() noexcept { unacked_ = 0; }
  [[nodiscard]] Seq expected() const noexcept { return received_.missing(); }
  /// False if the pool is dry.
  bool send_ack() noexcept;

  bool transmit() noexcept override;
  void settle() noexcept override;
  void expire() noexcept override;

 private:
  enum class Verdict : std::uint8_t { used, early, no_room, malformed };

  [[nodiscard]] bool is_calm() const noexcept {
    return !refused_ && !received_.has_hole() && held_.empty() && message_.landing() == nullptr;
  }

  /// All before this have been delivered or placed.
  [[nodiscard]] Seq accepted() const noexcept {
    return held_.empty() ? received_.missing() : std::min(received_.missing(), held_.first());
  }
  [[nodiscard]] bool is_stalled() const noexcept { return accepted() != received_.missing(); }
  [[nodiscard, gnu::always_inline]] std::uint32_t credit() noexcept {
    const std::uint32_t frames = mailbox_.budget.credit();
    return frames != 0 && is_calm() ? frames : strained_credit(frames);
  }
  [[nodiscard]] std::uint32_t strained_credit(std::uint32_t frames) noexcept;

  /// `in_turn` says that all earlier frames have been used, `may_deliver` that whole messages need
  /// not wait for that.
  Verdict use(const Frame& frame, pmd::Packet& packet, bool in_turn, bool may_deliver,
              bool forced) noexcept;
  Verdict use_begin(const Frame& frame, pmd::Packet& packet, bool in_turn, bool may_deliver,
                    bool forced) noexcept;
  Verdict deliver(Bytes packed, pmd::Packet& packet, bool may_deliver, bool forced) noexcept;
  [[nodiscard]] Reassembler* message_with(Seq seq) noexcept {
    if (message_.covers(seq)) return &message_;
    return following_.covers(seq) ? &following_ : nullptr;
  }
  Verdict landed(const Reassembler& message, std::size_t bytes) noexcept;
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
  /// The next message, while a repair of `message_` is on its way.
  Reassembler following_;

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
