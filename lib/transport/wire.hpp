#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <pollux/address.hpp>
#include <pollux/buffer.hpp>
#include <pollux/detail/cursor.hpp>

#include "base/bytes.hpp"
#include "base/time.hpp"
#include "net/headers.hpp"
#include "transport/sequence.hpp"

/// What follows the UDP header. docs/protocol.md says how it is used.
namespace pollux::transport {

static_assert(std::endian::native == std::endian::little, "the fields below are little-endian");

using detail::PackedLength;

inline constexpr std::uint8_t kVersion = 1;

/// Names one flow. Its sender draws it at random.
enum class Token : std::uint32_t { none = 0 };

// clang-format off
enum class FrameType : std::uint8_t {
  packed = 1,      ///< Whole messages, each after its length.
  begin,           ///< A `MessageHead` and the start of a message.
  more,            ///< `MorePadding` and the next part of that message.
  ack,             ///< An `AckBody` and a bitmap.
  probe,           ///< A `ProbeBody`.
  open,            ///< A `Greeting`: asks for a cookie,
  cookie,          ///< gives one,
  start,           ///< and brings it back.
  reset,           ///< A `ResetBody`.
  unreliable,      ///< As `packed`, outside any flow.
  datagram,        ///< The same, to be acknowledged.
  datagram_probe,  ///< A `ProbeBody`, outside any flow.
  remote,          ///< As `begin`, with a `RemoteHead` first.
  fragment,        ///< A `FragmentHead` and part of a frame that the path would not carry whole.
};

namespace flag {
inline constexpr std::uint8_t kAckNow = 1U << 0U;     ///< The sender is waiting for the answer.
inline constexpr std::uint8_t kConfirm = 1U << 1U;    ///< Say when the application has taken it.
inline constexpr std::uint8_t kCongested = 1U << 2U;  ///< A frame arrived with an ECN mark.
inline constexpr std::uint8_t kDuplicate = 1U << 3U;  ///< A frame arrived twice.
inline constexpr std::uint8_t kProbed = 1U << 4U;     ///< `AckBody::probe` is set.
}  // namespace flag
// clang-format on

/// A number up to half a million in one byte, rounded down by at most a sixteenth.
class Coarse {
 public:
  constexpr Coarse() = default;
  constexpr explicit Coarse(std::uint64_t value) noexcept {
    const auto capped = static_cast<std::uint32_t>(std::min<std::uint64_t>(value, 31U << 14U));
    const auto shift = static_cast<unsigned>(std::bit_width(capped | 16U)) - 5;
    bits_ = static_cast<std::uint8_t>((shift << 4U) + (capped >> shift));
  }

  [[nodiscard]] constexpr std::uint32_t value() const noexcept {
    const unsigned shift = std::max<unsigned>(bits_ >> 4U, 1) - 1;
    return (bits_ - (shift << 4U)) << shift;
  }

 private:
  std::uint8_t bits_ = 0;
};

/// The unit of `Header::ack_delay`.
inline constexpr Duration kDelayUnit{64};

/// Starts every frame. The fields from `credit` on, but for `token` and `seq`, acknowledge the flow
/// in the other direction.
struct Header {
  [[nodiscard]] static constexpr Header of(FrameType type, Token token, Seq seq = {}) noexcept {
    return {.kind = static_cast<std::uint8_t>(kVersion << 4U | std::to_underlying(type)),
            .token = token,
            .seq = seq};
  }

  [[nodiscard]] constexpr std::uint8_t version() const noexcept { return kind >> 4U; }
  [[nodiscard]] constexpr FrameType type() const noexcept {
    return static_cast<FrameType>(kind & 15U);
  }
  constexpr void set_delay(Duration delay) noexcept {
    ack_delay = Coarse{static_cast<std::uint64_t>(delay / kDelayUnit)};
  }
  constexpr void retype(FrameType type) noexcept { kind = of(type, token).kind; }
  [[nodiscard]] constexpr bool has(std::uint8_t bit) const noexcept { return (flags & bit) != 0; }

  // Frames outside a flow acknowledge nothing, and name the two incarnations there instead.
  [[nodiscard]] constexpr Incarnation source() const noexcept { return Incarnation{ack.value()}; }
  [[nodiscard]] constexpr Incarnation destination() const noexcept {
    return static_cast<Incarnation>(ack_token);
  }
  constexpr void address(Incarnation from, Incarnation to) noexcept {
    ack = Seq{static_cast<std::uint32_t>(from)};
    ack_token = static_cast<Token>(to);
  }

  /// Field by field, so that a header that was just made goes from registers to the frame.
  [[gnu::always_inline]] std::byte* write(std::byte* to) const noexcept {
    return store_all(to, kind, flags, credit, ack_delay, token, seq, ack_token, ack);
  }

  std::uint8_t kind = 0;
  std::uint8_t flags = 0;
  /// Frames that may be sent from `ack` on.
  Coarse credit;
  /// How long the latest frame waited for this acknowledgement.
  Coarse ack_delay;
  Token token = Token::none;
  Seq seq;
  Token ack_token = Token::none;
  /// All before this have been accepted.
  Seq ack;
};

static_assert(sizeof(net::DatagramHeaders) + sizeof(Header) + sizeof(PackedLength) == 64);

/// The frames of a message are full but for the last, so each one's number gives its offset.
struct [[gnu::packed]] MessageHead {
  std::uint64_t size;
  /// Of the bytes in this frame. A message that ends here thus reads as a packed one.
  PackedLength length;
};

/// Follows the header of a `more` frame, so that its payload starts on a cache line.
using MorePadding = std::uint16_t;
inline constexpr std::size_t kMorePadding = sizeof(MorePadding);

/// Parts of a message that start at multiples of this are copied about a tenth faster.
inline constexpr std::size_t kPartAlignment = 32;

/// How much of a message fills a frame that has `room` for it and is not its last.
[[nodiscard]] constexpr std::size_t full_part(std::size_t room) noexcept {
  return room / kPartAlignment * kPartAlignment;
}

/// The same for a `more` frame.
[[nodiscard]] constexpr std::size_t stride_of(std::size_t frame_payload) noexcept {
  return full_part(frame_payload - kMorePadding);
}

/// Makes its message an operation on a region, or the reply to one.
struct RemoteHead {
  enum class Kind : std::uint8_t { put = 1, get, fetch_add, reply };
  /// Why an operation was refused.
  enum class Fault : std::uint8_t { none, wrong_key, out_of_range, misaligned, no_right, closed };

  /// Whether it can start a message of `size` bytes.
  [[nodiscard]] bool is_sound(std::uint64_t size) const noexcept {
    if (kind == Kind::reply) return fault <= Fault::closed;
    return kind == Kind::put || ((kind == Kind::get || kind == Kind::fetch_add) && size == 0);
  }

  /// A reply has the token of the request's flow here, and in `offset` its first frame's number.
  std::uint64_t key = 0;
  std::uint64_t offset = 0;
  /// A put's tag, a get's length, what to add, or what was there before.
  std::uint64_t value = 0;
  Kind kind = Kind::put;
  Fault fault = Fault::none;
  std::uint8_t notice = 0;
  std::array<std::uint8_t, 5> reserved{};
};

/// A frame's body is cut into `count` parts, equal but for the last. Each has the frame's header.
struct FragmentHead {
  [[nodiscard]] std::size_t stride() const noexcept {
    return (std::size_t{total} + count - 1) / count;
  }
  [[nodiscard]] std::size_t offset() const noexcept { return index * stride(); }
  [[nodiscard]] std::size_t length() const noexcept { return std::min(stride(), total - offset()); }

  FrameType type = FrameType::packed;
  std::uint8_t index = 0;
  std::uint8_t count = 0;
  std::uint8_t reserved = 0;
  std::uint16_t total = 0;
};

/// Bit i of the bitmap after it, lowest first, says that frame `base + i` has arrived.
struct AckBody {
  /// The stamp of the probe or `start` that this answers.
  Instant probe;
  Seq base;
  /// The application has taken all before this that asked for `kConfirm`.
  Seq taken;
};

struct ProbeBody {
  Instant stamp;
};

/// The same size in both directions, so that a forged `open` is not amplified.
struct Greeting {
  /// The opener's clock, sent back as it came.
  Instant stamp;
  /// The cookie: when the acceptor made it, and its signature.
  Instant issued;
  std::uint64_t signature = 0;
  std::uint64_t max_message = 0;
  Incarnation opener = Incarnation::any;
  Incarnation acceptor = Incarnation::any;
  /// Bytes after the header. The opener gives its most, and the acceptor what both can do.
  std::uint16_t frame_payload = 0;
  /// Likewise.
  std::uint8_t version = kVersion;
  std::uint8_t ordered = 0;
  std::uint32_t reserved = 0;
};

enum class Refusal : std::uint8_t {
  no_port = 1,
  /// The endpoint holds no flow with this token, or is not the incarnation that was named.
  unknown,
  /// The endpoint will never accept this flow again.
  dropped,
};

/// Follows a header with the refused frame's token and number.
struct ResetBody {
  /// Of the refused frame, if it was a `datagram_probe`.
  Instant stamp;
  Incarnation refuser = Incarnation::any;
  Refusal why = Refusal::no_port;
  FrameType refused = FrameType::packed;
  std::uint16_t reserved = 0;
};

static_assert(sizeof(AckBody) == 16 && sizeof(Greeting) == 48 && sizeof(ResetBody) == 16 &&
              sizeof(RemoteHead) == 32 && sizeof(FragmentHead) == 6);

[[nodiscard]] constexpr std::size_t frame_payload_for(std::size_t mtu) noexcept {
  return net::payload_within(mtu) - sizeof(Header);
}

/// What every IPv4 path carries.
inline constexpr std::size_t kMinFramePayload = frame_payload_for(576);
/// With no handshake to agree on more, frames stay within plain Ethernet's.
inline constexpr std::size_t kMaxPlainPayload = frame_payload_for(1500);

struct Frame {
  template <class Body>
  [[nodiscard]] std::optional<Body> read() const noexcept {
    if (body.size() < sizeof(Body)) return std::nullopt;
    return load<Body>(body.data());
  }

  Header header;
  Bytes body;
};

/// How many messages `packed` holds, or 0 if their lengths do not add up to its own.
[[nodiscard]] inline std::uint32_t count_packed(Bytes packed) noexcept {
  std::uint32_t count = 0;
  std::size_t at = 0;
  for (; at + sizeof(PackedLength) <= packed.size(); ++count) {
    at += sizeof(PackedLength) + load<PackedLength>(packed.data() + at);
  }
  return at == packed.size() ? count : 0;
}

}  // namespace pollux::transport
