#pragma once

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
#include "transport/sequence.hpp"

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

/// Sends on their way to the transport.
struct Submission {
  Peer peer;
  Origin origin{};
  FailureId seen = FailureId::none;
  std::uint32_t cost = 0;
  std::uint32_t messages = 1;
  /// Whole messages, each after its length; or else one message in `block`.
  Bytes packed;
  Bytes large;
  std::span<std::byte> block;
  /// Only with one message.
  Label label;
  bool confirm = false;

  [[nodiscard]] bool labelled() const noexcept { return label.tag != 0 || label.notify; }
};

/// Sends that end together: small messages that will share a frame, or one large message. It is
/// also the private copy from which they are sent again.
struct Parcel : QueueHook, Pinned {
  [[nodiscard]] bool is_large() const noexcept { return !block.empty(); }
  [[nodiscard]] Bytes content() const noexcept { return is_large() ? large : Bytes{data, used}; }
  [[nodiscard]] Label label(std::size_t number) const noexcept {
    return load<Label>(data + capacity - (number + 1) * sizeof(Label));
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
  /// One past its last frame, once that has been cut.
  Seq end;
  /// Frames of it that have left and that the peer has not refused.
  std::uint32_t exposure = 0;
  /// How many times its sender had opened a flow when it was queued.
  std::uint32_t opening = 0;
  /// A frame has been cut from it, so nothing more may join.
  bool sealed = false;
  bool confirm = false;
  /// The application is waiting to hear that it ended.
  bool urgent = false;
  /// Its ending, which is success unless `cause` is set.
  Cause cause = Cause::none;
  Failure failure;
  Bytes large;
  std::span<std::byte> block;
  /// Enough for most requests, so that 100,000 of them need not take a page each.
  std::array<std::byte, 64> small;
};

/// Makes, fills and frees parcels.
class ParcelStore {
 public:
  explicit ParcelStore(std::size_t frame_payload)
      : frame_payload_{frame_payload}, pages_{frame_payload + kLabelRoom, kMaxParcels} {}

  /// While this is false, `create` succeeds.
  [[nodiscard]] bool full() const noexcept { return parcels_.full(); }

  [[nodiscard]] Parcel& create(const Submission& submission) noexcept {
    Parcel& parcel = *parcels_.create();
    parcel.data = parcel.small.data();
    parcel.peer = submission.peer;
    parcel.origin = submission.origin;
    parcel.large = submission.large;
    parcel.block = submission.block;
    add(parcel, submission);
    return parcel;
  }

  /// Adds `submission` to a parcel that is still waiting, if it belongs there and fits.
  [[nodiscard]] bool pack(Parcel& parcel, const Submission& submission) noexcept {
    if (parcel.sealed || parcel.is_large() || !submission.block.empty() ||
        parcel.origin != submission.origin || (submission.confirm && !parcel.confirm) ||
        parcel.peer.incarnation() != submission.peer.incarnation() ||
        parcel.used + submission.packed.size() > frame_payload_ ||
        needed(parcel, submission) > pages_.slot_size()) {
      return false;
    }
    add(parcel, submission);
    return true;
  }

  void destroy(Parcel& parcel) noexcept {
    if (parcel.data != parcel.small.data()) pages_.give(parcel.data);
    parcels_.destroy(&parcel);
  }

 private:
  /// Far more than the budgets of a node's threads come to. Past it, their rings back up.
  static constexpr std::size_t kMaxParcels = std::size_t{1} << 21U;
  static constexpr std::size_t kLabelRoom = 32 * sizeof(Label);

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

  std::size_t frame_payload_;
  Slab<Parcel> parcels_{kMaxParcels};
  RawSlab pages_;
};

}  // namespace pollux::transport
