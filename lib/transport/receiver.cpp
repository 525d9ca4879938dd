#include "transport/receiver.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include "transport/prober.hpp"

namespace pollux::transport {

Receiver::Receiver(Context& context, PeerRecord& peer) noexcept
    : context_{context},
      peer_{peer},
      mailbox_{peer.mailbox},
      sender_{peer.route.address(), peer.inbound.opener},
      received_{context.bitmaps, peer.inbound.next},
      held_{context.held_frames, peer.mailbox.budget},
      message_{peer.inbound.frame_payload},
      following_{peer.inbound.frame_payload},
      arrived_at_{context.now()},
      next_look_{context.now() + kLinger} {
  context.expire_after(*this, next_look_);
}

Receiver::~Receiver() {
  for (Reassembler* const message : {&following_, &message_}) {
    if (message->landing() != nullptr) mailbox_.abandon(message->finish());
  }
}

[[gnu::always_inline]] inline Receiver::Verdict Receiver::deliver(Bytes packed, pmd::Packet& packet,
                                                                  bool may_deliver,
                                                                  bool forced) noexcept {
  const std::uint32_t messages = count_packed(packed);
  if (messages == 0) [[unlikely]]
    return reject(Counter::drop_length);
  if (!may_deliver) return Verdict::early;
  return mailbox_.deliver({sender_, packed, messages, forced}, packet) ? Verdict::used
                                                                       : Verdict::no_room;
}

inline Receiver::Verdict Receiver::landed(const Reassembler& message, std::size_t bytes) noexcept {
  if (message.landing()->memory != nullptr) context_.tally.add(Counter::bytes_copied, bytes);
  while (message_.is_whole()) {
    mailbox_.complete(peer_, message_.finish());
    if (following_.landing() != nullptr) std::swap(message_, following_);
  }
  return Verdict::used;
}

[[gnu::always_inline]] inline Receiver::Verdict Receiver::use(const Frame& frame,
                                                              pmd::Packet& packet, bool in_turn,
                                                              bool may_deliver,
                                                              bool forced) noexcept {
  const FrameType type = frame.header.type();
  if (Reassembler* const message = message_with(frame.header.seq)) {
    if (type != FrameType::more) [[unlikely]]
      return reject(Counter::drop_type);
    if (!message->place(frame.header.seq, frame.body, packet)) return reject(Counter::drop_length);
    return landed(*message, frame.body.size() - kMorePadding);
  }
  if (type == FrameType::packed) return deliver(frame.body, packet, may_deliver, forced);
  if (type != FrameType::more) return use_begin(frame, packet, in_turn, may_deliver, forced);
  return in_turn ? reject(Counter::drop_type) : Verdict::early;
}

template <bool kOrdered>
void Receiver::on_data(const Frame& frame, pmd::Packet& packet, bool congested) noexcept {
  const Header& header = frame.header;
  const std::uint32_t ahead = header.seq - accepted();
  heard_ = true;
  if (ahead >= kMaxWindow && header.seq >= accepted()) [[unlikely]] {
    context_.tally.add(Counter::drop_sequence);
    return;
  }
  if (ahead >= kMaxWindow || received_.has(header.seq)) [[unlikely]] {
    context_.tally.add(Counter::drop_duplicate);
    flags_ |= flag::kDuplicate;
    ack_now();
    return;
  }
  const Verdict verdict = use(frame, packet, ahead == 0, !kOrdered || ahead == 0, false);
  if (verdict != Verdict::used) [[unlikely]] {
    if (verdict == Verdict::malformed) return;
    if (verdict == Verdict::no_room || !held_.hold(frame, packet)) {
      context_.tally.add(Counter::drop_over_budget);
      refused_ = ahead == 0 || verdict == Verdict::no_room;
      ack_now();
      return;
    }
  }
  const bool had_hole = received_.has_hole();
  received_.add(header.seq);
  peer_.inbound.used = true;
  arrived_at_ = context_.arrival();
  if (!held_.empty()) [[unlikely]]
    use_held();
  if (header.has(flag::kConfirm) || confirm_below_) [[unlikely]]
    follow_confirmations(&header);
  if (congested) flags_ |= flag::kCongested;
  ++unacked_;
  if (header.has(flag::kAckNow) || congested || had_hole || ahead != 0 ||
      verdict != Verdict::used) {
    ack_now();
  } else {
    plan_ack();
  }
}

void Receiver::plan_ack() noexcept {
  if (unacked_ >= context_.parameters.acks.frames) {
    ack_now();
  } else if (unacked_ == 1) {
    ack_by_ = arrived_at_ + context_.parameters.acks.delay;
    if (Scheduler::expires_by(*this, ack_by_)) return;
    // Among many flows each timer would be moved for each frame, and mostly an answer comes first.
    if (context_.has_many_tasks()) return context_.scheduler.settle_later(*this);
    context_.scheduler.expire_by(*this, ack_by_);
  }
}

void Receiver::settle() noexcept {
  if (unacked_ != 0 && !ack_due_) context_.expire_by(*this, ack_by_);
}

template void Receiver::on_data<false>(const Frame&, pmd::Packet&, bool) noexcept;
template void Receiver::on_data<true>(const Frame&, pmd::Packet&, bool) noexcept;

std::size_t Receiver::on_middle(const MiddleHead& head, Seq seq,
                                std::span<pmd::Packet> packets) noexcept {
  ++seq;
  if (seq != received_.end() || seq - accepted() + packets.size() >= kMaxWindow || !held_.empty() ||
      confirm_below_)
    return 0;
  Reassembler* const message = message_with(seq);
  if (message == nullptr) return 0;
  const std::size_t body_size = kMorePadding + stride_of(peer_.inbound.frame_payload);
  constexpr std::size_t kBodyAt = MiddleHead::kSize - kMorePadding;
  std::size_t count = 0;
  // The last frame completes the message, and so takes the usual way.
  for (; count < packets.size() && message->covers(seq + 1); ++count, ++seq) {
    pmd::Packet& packet = packets[count];
    if (packet.bytes().size() != kBodyAt + body_size || !head.matches(packet, seq) ||
        !message->place(seq, packet.bytes().subspan(kBodyAt), packet)) {
      break;
    }
    received_.add(seq);
  }
  if (count == 0) return 0;
  static_cast<void>(landed(*message, count * (body_size - kMorePadding)));
  unacked_ += static_cast<std::uint32_t>(count);
  if (unacked_ >= context_.parameters.acks.frames || received_.has_hole()) ack_now();
  return count;
}

[[gnu::noinline]] Receiver::Verdict Receiver::use_begin(const Frame& frame, pmd::Packet& packet,
                                                        bool in_turn, bool may_deliver,
                                                        bool forced) noexcept {
  const bool is_remote = frame.header.type() == FrameType::remote;
  const std::size_t heads = (is_remote ? sizeof(RemoteHead) : 0) + sizeof(MessageHead);
  if (frame.body.size() < heads) return reject(Counter::drop_truncated);
  const auto head = load<MessageHead>(frame.body.data() + heads - sizeof(MessageHead));
  const Bytes bytes = frame.body.subspan(heads);
  Offer offer{head.size, message_.frames_for(heads, bytes.size(), head.size), frame.header.seq};
  if (head.length != bytes.size() || offer.frames == 0 ||
      (!is_remote && offer.size > mailbox_.options.max_message)) {
    return reject(Counter::drop_length);
  }
  if (!is_remote && offer.frames == 1) {
    return deliver(frame.body.subspan(offsetof(MessageHead, length)), packet, may_deliver, forced);
  }
  RemoteHead remote;
  if (is_remote) {
    remote = load<RemoteHead>(frame.body.data());
    offer.remote = &remote;
    if (!remote.is_sound(offer.size)) return reject(Counter::drop_type);
  }
  // Operations touch memory as they land, so only a message may start before the last has ended.
  if (!in_turn && (is_remote || !message_.is_followed_by(offer.first))) return Verdict::early;
  Reassembler& message = in_turn ? message_ : following_;
  if (message.landing() != nullptr) return reject(Counter::drop_type);
  Landing* const landing = mailbox_.begin(peer_, offer);
  // It waits with the rest of its first window, which saves sending all that again.
  if (landing == nullptr) return Verdict::early;
  message.begin(*landing, offer, bytes, packet);
  return landed(message, bytes.size());
}

Receiver::Verdict Receiver::reject(Counter cause) noexcept {
  context_.tally.add(cause);
  return Verdict::malformed;
}

[[gnu::noinline]] void Receiver::use_held() noexcept {
  while (!held_.empty()) {
    const bool in_turn = held_.first() < received_.missing();
    if (!in_turn && message_with(held_.first()) == nullptr &&
        !message_.is_followed_by(held_.first()))
      return;
    const Verdict verdict = use(held_.front().frame, held_.front().packet, in_turn, in_turn, true);
    if (verdict == Verdict::early) return;
    if (verdict == Verdict::malformed) {
      broken_ = true;
      context_.scheduler.expire_by(*this, context_.now());
      return;
    }
    held_.pop();
  }
}

[[gnu::noinline]] void Receiver::follow_confirmations(const Header* arrived) noexcept {
  if (arrived != nullptr && arrived->has(flag::kConfirm)) {
    if (!confirm_below_ && receipts_ == 0) taken_ = receipted_ = std::min(arrived->seq, accepted());
    confirm_below_ = std::max(confirm_below_.value_or(arrived->seq), arrived->seq + 1);
  }
  if (!confirm_below_ || accepted() == receipted_) return;
  receipted_ = accepted();
  if (receipted_ >= *confirm_below_) confirm_below_.reset();
  ++receipts_;
  mailbox_.expect({peer_.route.address(), peer_.inbound.token, receipted_});
}

void Receiver::on_taken(Seq below) noexcept {
  --receipts_;
  taken_ = below;
  ack_now();
}

void Receiver::on_probe(Instant stamp) noexcept {
  heard_ = true;
  // Room that another endpoint frees wakes nobody here, so the sender may try again.
  refused_ = false;
  probe_ = stamp;
  arrived_at_ = context_.arrival();
  flags_ |= flag::kProbed;
  ack_now();
}

std::uint32_t Receiver::strained_credit(std::uint32_t frames) noexcept {
  if (Landing* const landing = message_.landing();
      landing != nullptr && landing->scheduled && frames != 0) {
    const std::uint32_t granted = mailbox_.grant(*landing, *this);
    starved_ |= granted < kMaxWindow;
    frames = std::min(frames, granted);
    if (frames == 0) return 0;
  }
  if (frames == 0 || refused_ || is_stalled()) {
    starved_ = true;
    if (!waiting.is_linked()) mailbox_.starved.push_back(*this);
    return 0;
  }
  // With no room to hold more, only the holes are worth sending.
  return mailbox_.budget.can_hold() || !received_.has_hole()
             ? frames
             : std::min(frames, received_.end() - accepted());
}

bool Receiver::send_ack() noexcept {
  constexpr std::uint32_t kBitsPerAck = (kMinFramePayload - sizeof(AckBody)) * 8;
  Header header = Header::of(FrameType::ack, Token::none);
  acknowledge(header);
  AckBody body{probe_, Seq{header.ack.value() & ~7U},
               confirm_below_ || receipts_ != 0 ? taken_ : header.ack};
  std::uint32_t bits = header.ack == received_.end() ? 0 : received_.end() - body.base;
  std::array<std::byte, kBitsPerAck / 8> room;
  do {
    const std::uint32_t part = std::min(bits, kBitsPerAck);
    const std::span bitmap = std::span{room}.first((part + 7) / 8);
    received_.report(body.base, bitmap);
    bits -= part;
    // The answer to a probe says that all else is lost, so it goes with the last part.
    header.flags = bits == 0 ? flags_ : 0;
    if (!context_.send(peer_.route, header, body, bitmap)) return false;
    context_.tally.add(Counter::acks_sent);
    body.base = body.base + part;
  } while (bits != 0);
  flags_ = 0;
  ack_due_ = false;
  return true;
}

bool Receiver::transmit() noexcept {
  if (starved_) [[unlikely]] {
    // Having left the list means having been woken for new room.
    if (!waiting.is_linked()) refused_ = false;
    const Seq before = accepted();
    use_held();
    follow_confirmations(nullptr);
    starved_ = false;
    ack_due_ |= credit() != 0 || accepted() != before;
  }
  return ack_due_ && !send_ack();
}

void Receiver::expire() noexcept {
  const Instant now = context_.now();
  const bool unfinished = received_.has_hole() || message_.landing() != nullptr || !held_.empty();
  if (now >= next_look_) {
    // Counted in looks, so that time in which we were not running is not held against the sender.
    quiet_ = std::exchange(heard_, false) ? Duration{} : quiet_ + kLinger;
    next_look_ = now + kLinger;
  }
  const bool abandoned = unfinished && quiet_ >= std::max(context_.parameters.peer_timeout,
                                                          10 * kLongestProbeInterval);
  const bool done = !unfinished && !heard_ && quiet_ != Duration{} && receipts_ == 0 && !ack_due_;
  if (broken_ || abandoned || done) {
    Context& context = context_;
    PeerRecord& peer = peer_;
    peer.inbound.next = accepted();
    if (broken_ || abandoned) peer.inbound.token = Token::none;
    context.stop_task(peer.receiver);
    context.peers.rest(peer, now);
    return;
  }
  // A batched timer comes that much early.
  const Duration early =
      context_.has_many_tasks() ? context_.parameters.acks.delay / 4 : Duration{};
  if (unacked_ != 0 && now + early >= ack_by_) ack_now();
  if (unacked_ != 0 && !ack_due_) return context_.expire_by(*this, ack_by_);
  context_.expire_after(*this, next_look_);
}

}  // namespace pollux::transport
