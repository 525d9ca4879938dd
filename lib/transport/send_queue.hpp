#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/bytes.hpp"
#include "base/intrusive.hpp"
#include "transport/parcel.hpp"
#include "transport/wire.hpp"

namespace pollux::transport {

/// The part of a parcel that one frame carries.
struct Segment {
  /// Only for a parcel of packed messages.
  [[nodiscard]] Bytes bytes() const noexcept { return {parcel->data + offset, length}; }

  /// Without the lengths between packed messages.
  [[nodiscard]] std::size_t payload_size() const noexcept {
    if (type != FrameType::packed) return length - overhead();
    const std::size_t messages = length == parcel->used ? parcel->messages : count_packed(bytes());
    return length - messages * sizeof(PackedLength);
  }

  [[nodiscard]] std::size_t overhead() const noexcept {
    const std::uint64_t all = parcel->large.overhead;
    return std::min<std::size_t>(all - std::min(all, offset), length);
  }

  /// With what `write_head` writes.
  [[nodiscard]] std::size_t body_size() const noexcept {
    if (type == FrameType::packed) return length;
    if (type == FrameType::more) return kMorePadding + length;
    return (type == FrameType::remote ? sizeof(RemoteHead) : 0) + sizeof(MessageHead) + length;
  }

  /// Writes what comes between the header and the payload, and returns its end.
  std::byte* write_head(std::byte* to) const noexcept {
    if (type == FrameType::more) return store(to, MorePadding{});
    if (type == FrameType::remote)
      to = store(to, parcel->remote());
    else if (type != FrameType::begin)
      return to;
    const std::size_t size = parcel->is_large()
                                 ? parcel->large.size
                                 : load<PackedLength>(parcel->data + offset - sizeof(PackedLength));
    return store(to, MessageHead{size, length});
  }

  /// Returns the end of what it wrote.
  std::byte* copy_payload(std::byte* to) const noexcept {
    if (!parcel->is_large()) return copy_bytes(to, bytes());
    parcel->for_each_part(offset, length, [&](Bytes part, bool) { to = copy_bytes(to, part); });
    return to;
  }

  Parcel* parcel = nullptr;
  std::uint64_t offset = 0;
  std::uint16_t length = 0;
  FrameType type = FrameType::packed;
  bool ends_parcel = false;
};

/// A flow's parcels in order, and the segmenter that cuts them into frames.
class SendQueue {
 public:
  [[nodiscard]] bool empty() const noexcept { return waiting_.empty() && cut_.empty(); }

  /// Parcels that have frames still to be cut.
  [[nodiscard]] Queue<Parcel>& waiting() noexcept { return waiting_; }
  [[nodiscard]] const Queue<Parcel>& waiting() const noexcept { return waiting_; }
  /// Parcels whose every frame has left.
  [[nodiscard]] Queue<Parcel>& cut() noexcept { return cut_; }
  [[nodiscard]] const Queue<Parcel>& cut() const noexcept { return cut_; }

  /// The next frame, to be numbered `seq`, with at most `room` bytes after its header.
  [[nodiscard]] Segment next(Seq seq, std::size_t room) noexcept {
    Parcel& parcel = waiting_.front();
    const std::size_t size = parcel.size();
    if (!parcel.sealed) {
      parcel.sealed = true;
      parcel.first = seq;
      offset_ = message_end_ = 0;
    }
    Segment segment{&parcel, offset_};
    if (offset_ < message_end_) {
      segment.type = FrameType::more;
      segment.length =
          static_cast<std::uint16_t>(std::min(stride_of(room), message_end_ - offset_));
    } else if (parcel.is_remote()) {
      begin_message(segment, size, room - sizeof(RemoteHead));
      segment.type = FrameType::remote;
    } else if (parcel.is_large()) {
      begin_message(segment, size, room);
    } else if (size - offset_ <= room) [[likely]] {
      segment.length = static_cast<std::uint16_t>(size - offset_);
    } else {
      fit_smaller_frame(segment, room);
    }
    offset_ = segment.offset + segment.length;
    if (offset_ == size) {
      segment.ends_parcel = true;
      parcel.end = seq + 1;
      cut_.push_back(take_front(waiting_));
    }
    return segment;
  }

  /// The same for a parcel that never waited, and whose bytes, if it has any, fit the frame.
  [[nodiscard]] Segment whole(Parcel& parcel, Seq seq) noexcept {
    parcel.sealed = true;
    parcel.first = seq;
    parcel.end = seq + 1;
    cut_.push_back(parcel);
    return {&parcel, 0, static_cast<std::uint16_t>(parcel.size()),
            parcel.is_remote() ? FrameType::remote : FrameType::packed, true};
  }

  /// What is left of the large message being cut, short of its last frame, as far as it lies in one
  /// lendable piece.
  [[nodiscard]] Bytes middle() const noexcept {
    const Parcel& parcel = waiting_.front();
    Bytes found;
    bool first = true;
    parcel.for_each_part(offset_, message_end_ - offset_ - 1, [&](Bytes part, bool lendable) {
      if (std::exchange(first, false) && lendable) found = part;
    });
    return found;
  }
  /// As `next`, for full frames of `middle()`. Returns the first.
  [[nodiscard]] Segment next_in_middle(std::size_t length, std::size_t frames) noexcept {
    return {&waiting_.front(), std::exchange(offset_, offset_ + length * frames),
            static_cast<std::uint16_t>(length), FrameType::more};
  }

 private:
  void begin_message(Segment& segment, std::size_t size, std::size_t room) noexcept {
    segment.type = FrameType::begin;
    room -= sizeof(MessageHead);
    segment.length = static_cast<std::uint16_t>(size <= room ? size : full_part(room));
    message_end_ = segment.offset + size;
  }

  /// The parcel was packed for our frames, and the peer's are smaller.
  void fit_smaller_frame(Segment& segment, std::size_t room) noexcept {
    const std::byte* const start = segment.parcel->data + offset_;
    const auto end_of_next = [&] {
      return segment.length + sizeof(PackedLength) + load<PackedLength>(start + segment.length);
    };
    while (end_of_next() <= room) segment.length = static_cast<std::uint16_t>(end_of_next());
    if (segment.length != 0) return;
    segment.offset += sizeof(PackedLength);
    begin_message(segment, load<PackedLength>(start), room);
  }

  Queue<Parcel> waiting_;
  Queue<Parcel> cut_;
  /// In the first waiting parcel.
  std::size_t offset_ = 0;
  std::size_t message_end_ = 0;
};

}  // namespace pollux::transport
