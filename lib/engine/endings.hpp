#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/prefetch.hpp"
#include "channel/channel.hpp"
#include "engine/inbox.hpp"
#include "transport/parcel.hpp"

namespace pollux::engine {

/// Names an account of one of an endpoint's outboxes.
[[nodiscard]] constexpr transport::Origin origin_of(std::uint32_t outbox,
                                                    channel::AccountId account) noexcept {
  return transport::Origin{std::uint64_t{outbox} << 32U | std::to_underlying(account)};
}

/// Tells a client how its sends ended, and gives it back their room.
class Endings : Pinned {
 public:
  Endings(channel::Channel& channel, Inbox& inbox, Shared& shared) noexcept
      : channel_{channel}, inbox_{inbox}, shared_{shared} {}
  ~Endings();

  void add(transport::Parcel& parcel, std::size_t window_bytes) noexcept;

  void warm() const noexcept {
    if (own_ == nullptr) return;
    prefetch(&own_->submitted);
    prefetch(&own_->released);
    prefetch(own_->accounts.data());
  }

  /// A send keeps its room until its ending is in the ring, which bounds those that wait.
  [[nodiscard]] bool is_settled() const noexcept { return unreported_.empty(); }
  /// Whether only the application can settle them.
  [[nodiscard]] bool wait_for_reader() const noexcept { return !is_settled() && !loans_; }
  /// Nobody reads any more, so sends end untold.
  void mute() noexcept { muted_ = true; }
  /// Says whether it did anything.
  bool pump() noexcept;

 private:
  [[nodiscard]] channel::Outbox::Shared& outbox_of(const transport::Parcel& parcel) noexcept {
    const std::size_t index = std::to_underlying(parcel.origin) >> 32U;
    if (index != 0) return channel_.outbox(index).shared();
    if (own_ == nullptr) own_ = &channel_.outbox(0).shared();
    return *own_;
  }
  [[nodiscard]] channel::Account& account_of(const transport::Parcel& parcel) noexcept {
    return outbox_of(parcel).accounts[static_cast<std::uint32_t>(parcel.origin)];
  }
  void note_failure(transport::Parcel& parcel) noexcept;
  /// False if the ring filled before all of it was told.
  [[nodiscard]] bool report(const transport::Parcel& parcel) noexcept;
  void release(transport::Parcel& parcel) noexcept;

  channel::Channel& channel_;
  /// The endpoint's own outbox, which is four cache misses away through the channel.
  channel::Outbox::Shared* own_ = nullptr;
  Inbox& inbox_;
  Shared& shared_;
  Queue<transport::Parcel> unreported_;
  /// Failed parcels whose memory the link may still be reading wait for this.
  std::optional<pmd::Loans::Ticket> loans_;
  /// How far the first of them has been told.
  std::uint16_t next_message_ = 0;
  std::uint16_t next_label_ = 0;
  bool muted_ = false;
};

}  // namespace pollux::engine
