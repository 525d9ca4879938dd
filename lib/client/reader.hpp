#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <pollux/detail/cursor.hpp>

#include "channel/records.hpp"
#include "channel/ring.hpp"
#include "client/attachment.hpp"
#include "client/doorbell.hpp"
#include "client/submitter.hpp"

namespace pollux::detail {

/// What `Message::keep` works with.
struct Storage {
  const client::Submitter* allocator = nullptr;
  channel::Arena* arena = nullptr;
  /// A placed message's memory, or a scattered one's once it is gathered, until it is kept.
  channel::Block block;
  std::span<const Bytes> pieces;
};

}  // namespace pollux::detail

namespace pollux::client {

/// Walks an endpoint's reports, and lends what they hold to the application.
class Reader : Pinned {
 public:
  using Holds = detail::Cursor::Holds;

  Reader(const Attachment& attachment, Submitter& submitter);
  ~Reader() { release(); }

  [[nodiscard]] detail::Cursor& cursor() noexcept { return cursor_; }

  /// Starts a poll, and loads the cursor.
  Holds first(bool handles_events) noexcept;
  /// Releases what the cursor held, and loads it again.
  Holds next() noexcept;
  bool fill(std::span<Message> messages, bool handles_events, std::size_t& count) noexcept;

  /// Ends the loan of all that the application has been shown.
  void release() noexcept;
  [[nodiscard]] bool ready() noexcept;
  /// These are made on first use, and may then throw `Error`. The second is `Endpoint::arm`.
  [[nodiscard]] Doorbell& doorbell();
  [[nodiscard]] bool arm();
  /// Drops all that is unread, noting failures. Nothing is handed over afterwards.
  void discard() noexcept;
  /// How the worst send ended that no handler was told of.
  Status unhandled() const noexcept { return unhandled_; }

 private:
  /// Bounds one `poll`, so that a flood cannot keep the caller in it.
  static constexpr std::uint32_t kRecordsPerPoll = 256;
  static constexpr std::size_t kPlacedPerBurst = 64;

  /// Gives the engine its due before a look at the ring. False if there is nothing to look at.
  bool prepare(bool handles_events) noexcept;
  Holds load_next() noexcept;
  Holds load(const channel::ReportReader::Record& record) noexcept;
  Holds load_event(const channel::Happening& happening) noexcept;
  void free_placed() noexcept;
  [[nodiscard]] bool has_news_of_daemon() const noexcept {
    return signals_.orphaned.load(std::memory_order_acquire) && !told_of_daemon_;
  }

  detail::Cursor cursor_;
  channel::ReportReader ring_;
  const Attachment& attachment_;
  channel::Driver& driver_;
  channel::Channel::Signals& signals_;
  Submitter& submitter_;
  /// Where the record under the cursor starts.
  channel::RingPosition current_ = ring_.tail();
  channel::RingPosition released_ = ring_.tail();
  std::uint64_t sent_ = submitter_.position();
  std::uint32_t turn_seen_ = 0;
  std::uint32_t allowance_ = 0;
  /// How many more times the cursor's event is to be handed over.
  std::uint32_t repeats_ = 0;
  bool handles_events_ = false;
  bool discarded_ = false;
  bool told_of_daemon_ = false;
  std::optional<Doorbell> doorbell_;
  IdleSpotter idle_;
  Status unhandled_ = Status::ok;
  detail::Storage in_frames_;
  std::size_t placed_count_ = 0;
  std::array<detail::Storage, kPlacedPerBurst> placed_;
};

}  // namespace pollux::client
