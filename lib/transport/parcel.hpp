#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <pollux/address.hpp>
#include <pollux/buffer.hpp>
#include <pollux/status.hpp>

#include "base/bytes.hpp"
#include "base/failure_id.hpp"
#include "base/intrusive.hpp"
#include "base/slab.hpp"
#include "transport/wire.hpp"

namespace pollux::transport {

/// Whose sends a parcel holds. It means something only to the engine.
enum class Origin : std::uint64_t {};

/// A message whose ending the application wants by name.
struct Label {
  std::uint64_t tag = 0;
  /// Among its parcel's messages.
  std::uint16_t index = 0;
  bool notify = false;
};

/// Memory that messages are read from. It may move while they wait.
struct Source {
  [[nodiscard]] std::byte* at(std::uint64_t offset) const noexcept {
    return base + (offset - first);
  }

  std::byte* base = nullptr;
  /// The offset that `base` stands for.
  std::uint64_t first = 0;
  /// The link can read it in place.
  bool lendable = false;
};

struct Piece {
  Source* source = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// A message that does not lie in its parcel: the bytes in `block`, and then its pieces.
struct LargeContent {
  std::span<std::byte> block;
  std::size_t in_block = 0;
  std::size_t size = 0;
  /// How many of its first bytes are Pollux's own, and so not counted when they are copied.
  std::uint32_t overhead = 0;
  bool lendable = false;
};

/// Counts somebody's parcels, alone and together with others'.
struct Census {
  std::size_t own = 0;
  std::size_t* all = nullptr;
};

/// Sends on their way to the transport.
struct Submission {
  [[nodiscard]] bool labelled() const noexcept { return label.tag != 0 || label.notify; }
  /// Whether `packed` is all that its frame carries, and no acknowledgement is awaited for it:
  /// messages that nobody waits for, or an operation without data.
  [[nodiscard]] bool is_bare() const noexcept {
    return remote ? large->size == 0 && packed.size() == sizeof(RemoteHead) && !confirm
                  : large == nullptr && !label.notify;
  }

  Peer peer;
  FailureId seen = FailureId::none;
  Origin origin{};
  std::uint32_t cost = 0;
  std::uint32_t messages = 1;
  /// Whole messages, each after its length. For a large one, its `RemoteHead` if any, and `Piece`s.
  Bytes packed;
  const LargeContent* large = nullptr;
  /// Only with one message.
  Label label;
  bool confirm = false;
  bool remote = false;
  Census* census = nullptr;
};

/// One small message that nobody waits for, still where its sender has it.
struct LoneMessage {
  [[nodiscard]] std::size_t packed_size() const noexcept {
    return sizeof(PackedLength) + bytes.size();
  }

  Peer peer;
  FailureId seen = FailureId::none;
  Origin origin{};
  std::uint32_t cost = 0;
  Bytes bytes;
  Census* census = nullptr;
};

/// Sends that end together: small messages that will share a frame, or one large message. It is
/// also the private copy from which they are sent again.
struct Parcel : QueueHook, Pinned {
  enum class Kind : std::uint8_t {
    packed,
    large,
    /// An operation on a peer's region: until its reply has come, and after.
    request,
    answered,
    /// The engine's own, in answer to a peer's request.
    reply,
  };

  [[nodiscard]] bool is_large() const noexcept { return kind != Kind::packed; }
  [[nodiscard]] bool is_remote() const noexcept { return kind >= Kind::request; }
  [[nodiscard]] std::size_t size() const noexcept { return is_large() ? large.size : used; }
  [[nodiscard]] Label label(std::size_t number) const noexcept {
    return load<Label>(data + capacity - (number + 1) * sizeof(Label));
  }
  [[nodiscard]] RemoteHead& remote() const noexcept { return *reinterpret_cast<RemoteHead*>(data); }
  /// For a large parcel. A get has none to send, but one to fill.
  [[nodiscard]] std::span<const Piece> pieces() const noexcept {
    const std::size_t head = is_remote() ? sizeof(RemoteHead) : 0;
    return {reinterpret_cast<const Piece*>(data + head), (used - head) / sizeof(Piece)};
  }

  /// Calls `visit(bytes, lendable)` for each contiguous part of a range of a large parcel.
  template <class Visit>
  void for_each_part(std::size_t offset, std::size_t length, Visit visit) const noexcept {
    const auto overlap = [&](const std::byte* start, std::size_t size, bool lendable) {
      const std::size_t skipped = std::min(offset, size);
      const std::size_t taken = std::min(length, size - skipped);
      if (taken != 0) visit(Bytes{start + skipped, taken}, lendable);
      offset -= skipped;
      length -= taken;
    };
    overlap(large.block.data(), large.in_block, large.lendable);
    for (const Piece& piece : pieces()) {
      if (length == 0) return;
      overlap(piece.source->at(piece.offset), piece.size, piece.source->lendable);
    }
  }

  Peer peer;
  std::uint32_t cost = 0;
  Origin origin{};
  /// Messages grow up from `data`, and labels down from its end.
  std::byte* data = nullptr;
  std::uint16_t capacity = sizeof small;
  std::uint16_t used = 0;
  std::uint16_t labels = 0;
  std::uint16_t messages = 0;
  /// Its first frame, and one past its last, once those have been cut.
  Seq first;
  Seq end;
  /// Frames of it that have left and that the peer has not refused.
  std::uint32_t exposure = 0;
  /// How many times its sender had opened a flow when it was queued.
  std::uint32_t opening = 0;
  Kind kind = Kind::packed;
  /// The link has been lent some of its memory.
  bool lent = false;
  /// A frame has been cut from it, so nothing more may join.
  bool sealed = false;
  bool confirm = false;
  /// The application is waiting to hear that it ended.
  bool urgent = false;
  /// Its ending, which is success unless `cause` is set.
  Cause cause = Cause::none;
  Failure failure;
  Census* census = nullptr;
  LargeContent large;
  /// Enough for most requests, so that 100,000 of them need not take a page each.
  alignas(std::uint64_t) std::array<std::byte, 64> small;
};

/// Makes, fills and frees parcels.
class ParcelStore {
 public:
  /// Far more than the budgets of a node's threads come to. Past it, their rings back up.
  static constexpr std::size_t kMaxParcels = std::size_t{1} << 21U;

  explicit ParcelStore(std::size_t frame_payload)
      : pages_{frame_payload + kLabelRoom, kMaxParcels} {}

  /// While this is false, `create` succeeds.
  [[nodiscard]] bool full() const noexcept { return parcels_.full(); }
  /// What peers ask for may take only half.
  [[nodiscard]] bool has_room_for_reply() const noexcept {
    return parcels_.in_use() < kMaxParcels / 2;
  }

  [[nodiscard]] Parcel& create(const Submission& submission) noexcept {
    Parcel& parcel = create_empty(submission);
    if (submission.large != nullptr) {
      parcel.large = *submission.large;
      parcel.kind = Parcel::Kind::large;
    }
    add(parcel, submission);
    if (submission.remote) {
      const bool is_reply = parcel.remote().kind == RemoteHead::Kind::reply;
      parcel.kind = is_reply ? Parcel::Kind::reply : Parcel::Kind::request;
    }
    return parcel;
  }

  [[nodiscard]] Parcel& create(const LoneMessage& message) noexcept {
    Parcel& parcel = create_empty(message);
    if (message.packed_size() > parcel.capacity) move_to_page(parcel);
    parcel.used = static_cast<std::uint16_t>(message.packed_size());
    parcel.messages = 1;
    parcel.cost = message.cost;
    pack_message(parcel.data, message.bytes);
    return parcel;
  }

  /// Adds `submission` to a parcel that is still waiting, if it belongs there and fits.
  [[nodiscard]] bool pack(Parcel& parcel, const Submission& submission,
                          std::size_t frame_payload) noexcept {
    if (parcel.sealed || parcel.is_large() || submission.large != nullptr ||
        parcel.origin != submission.origin || (submission.confirm && !parcel.confirm) ||
        parcel.peer.incarnation() != submission.peer.incarnation() ||
        parcel.used + submission.packed.size() > frame_payload ||
        needed(parcel, submission) > pages_.slot_size()) {
      return false;
    }
    add(parcel, submission);
    return true;
  }

  void destroy(Parcel& parcel) noexcept {
    if (parcel.census != nullptr) {
      --parcel.census->own;
      --*parcel.census->all;
    }
    if (parcel.data != parcel.small.data()) pages_.give(parcel.data);
    parcels_.destroy(&parcel);
  }

  void trim() noexcept {
    parcels_.trim();
    pages_.trim();
  }

 private:
  static constexpr std::size_t kLabelRoom = 32 * sizeof(Label);

  [[nodiscard]] Parcel& create_empty(const auto& sends) noexcept {
    Parcel& parcel = *parcels_.create();
    parcel.data = parcel.small.data();
    parcel.peer = sends.peer;
    parcel.origin = sends.origin;
    if (sends.census != nullptr) {
      parcel.census = sends.census;
      ++parcel.census->own;
      ++*parcel.census->all;
    }
    return parcel;
  }

  [[nodiscard]] static std::size_t needed(const Parcel& parcel,
                                          const Submission& submission) noexcept {
    return parcel.used + submission.packed.size() +
           (parcel.labels + (submission.labelled() ? 1U : 0U)) * sizeof(Label);
  }

  void add(Parcel& parcel, const Submission& submission) noexcept {
    if (needed(parcel, submission) > parcel.capacity) move_to_page(parcel);
    copy_bytes(parcel.data + parcel.used, submission.packed);
    if (submission.labelled()) {
      store(parcel.data + parcel.capacity - ++parcel.labels * sizeof(Label),
            Label{submission.label.tag, parcel.messages, submission.label.notify});
      parcel.urgent |= submission.label.notify;
      parcel.confirm |= submission.confirm;
    }
    parcel.used = static_cast<std::uint16_t>(parcel.used + submission.packed.size());
    parcel.messages = static_cast<std::uint16_t>(parcel.messages + submission.messages);
    parcel.cost += submission.cost;
  }

  void move_to_page(Parcel& parcel) noexcept {
    parcel.data = pages_.take();
    parcel.capacity = static_cast<std::uint16_t>(pages_.slot_size());
    if (parcel.messages == 0) return;
    // Messages lie at its start and labels at its end.
    store(parcel.data, parcel.small);
    store(parcel.data + parcel.capacity - sizeof parcel.small, parcel.small);
  }

  Slab<Parcel> parcels_{kMaxParcels};
  RawSlab pages_;
};

}  // namespace pollux::transport
