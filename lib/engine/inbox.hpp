#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "channel/channel.hpp"
#include "channel/disclose.hpp"
#include "engine/shared.hpp"

namespace pollux::engine {

/// What an endpoint receives, in order. The ring is small, to stay in the cache; what does not fit
/// waits behind it, under the endpoint's budget.
class Inbox : Pinned {
 public:
  /// Unless it `lends`, its application cannot see the port's pool.
  Inbox(channel::Channel& channel, transport::Mailbox& mailbox, Shared& shared, bool lends) noexcept
      : ring_{channel.reports()},
        copied_up_to_{lends ? kCopiedUpTo : kLargestCopy},
        arena_{channel.arena()},
        mailbox_{mailbox},
        shared_{shared},
        bell_{channel, ring_, shared.transport.scheduler(), shared.bells} {}
  ~Inbox();

  void warm() const noexcept { ring_.warm(); }

  /// False unless it is small, and nothing waits behind the ring.
  [[nodiscard, gnu::always_inline]] bool add_copy(const transport::Delivery& delivery) noexcept {
    return delivery.packed.size() <= copied_up_to_ && backlog_.empty() && copy(delivery);
  }
  /// False if there is no room.
  [[nodiscard]] bool lend(const transport::Delivery& delivery, pmd::Packet& packet) noexcept;
  /// Copies into the arena, whatever the budget. False if that has no room.
  [[nodiscard]] bool stow(const transport::Delivery& delivery) noexcept;
  [[nodiscard]] bool lends() const noexcept { return copied_up_to_ == kCopiedUpTo; }
  [[nodiscard]] bool has_backlog() const noexcept { return !backlog_.empty(); }
  [[nodiscard]] channel::Arena& arena() const noexcept { return arena_; }
  [[nodiscard]] Bell& bell() noexcept { return bell_; }

  template <class Content>
  void add(Content&& content) noexcept {
    backlog_.push_back(*shared_.items.create(std::in_place, std::forward<Content>(content)));
    pump();
  }

  /// Peers can cause events without end, so those count against the budget.
  void notify(const Event& event) noexcept {
    mailbox_.budget.add_event(sizeof(InboxItem));
    add(event);
  }

  void count_received(std::uint32_t messages) noexcept {
    received_ += messages;
    shared_.tally.add(Counter::messages_received, messages);
  }
  [[nodiscard]] std::uint64_t received() const noexcept { return received_; }

  /// Goes ahead of the backlog. False while the ring is full.
  [[nodiscard]] bool report(const channel::Happening& happening) noexcept;

  /// Whether `reclaim` and `pump` have nothing to wait for.
  [[nodiscard]] bool is_settled() const noexcept { return backlog_.empty() && loans_.empty(); }
  /// These say whether they did anything. The first takes back what the application has released.
  bool reclaim() noexcept;
  bool pump() noexcept;

 private:
  /// A copy of this much in the ring is cheaper than a loan, and saves the reader a cache miss.
  static constexpr std::size_t kCopiedUpTo = 256 - channel::RingMemory::kHeader - sizeof(Peer);

  static constexpr std::size_t kLargestCopy = channel::RingMemory::kMaxBody - sizeof(Peer);

  [[nodiscard, gnu::always_inline]] bool copy(const transport::Delivery& delivery) noexcept {
    const std::size_t size = sizeof(Peer) + delivery.packed.size();
    std::byte* const body = ring_.claim(size);
    if (body == nullptr) return false;
    // A lone message moves in the pieces in which it will be read, or those reads would stall.
    constexpr std::size_t kLength = sizeof(detail::PackedLength);
    std::memcpy(channel::disclose(body, delivery.from), delivery.packed.data(), kLength);
    copy_bytes(body + sizeof(Peer) + kLength, delivery.packed.subspan(kLength));
    publish(channel::Report::packed, size);
    count_copy(delivery);
    return true;
  }
  [[gnu::always_inline]] void publish(channel::Report kind, std::size_t size) noexcept {
    ring_.publish(kind, size);
    ++shared_.reports;
    bell_.touch();
  }
  void count_copy(const transport::Delivery& delivery) noexcept {
    shared_.tally.add(Counter::bytes_copied,
                      delivery.packed.size() - delivery.messages * sizeof(detail::PackedLength));
  }
  /// As much as a lent frame, so that credit means the same.
  [[nodiscard]] std::size_t charge_for(const channel::Block& copy) const noexcept {
    return std::max(copy.memory.size(), shared_.reserve.packet_bytes);
  }

  [[nodiscard]] bool write(const InboxItem& item) noexcept;
  template <class... Parts>
  [[nodiscard]] bool write(channel::Report kind, const Parts&... parts) noexcept;
  void destroy(InboxItem& item) noexcept;

  channel::ReportWriter ring_;
  std::size_t copied_up_to_;
  Queue<InboxItem> backlog_;
  Queue<InboxItem> loans_;
  std::uint64_t received_ = 0;
  channel::Arena& arena_;
  transport::Mailbox& mailbox_;
  Shared& shared_;
  Bell bell_;
};

}  // namespace pollux::engine
