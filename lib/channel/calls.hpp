#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <pollux/group_options.hpp>
#include <pollux/options.hpp>
#include <pollux/region.hpp>

#include "base/descriptor.hpp"
#include "channel/records.hpp"

/// What a client and the daemon say on their Unix socket. Each call gets one answer.
namespace pollux::channel {

/// "pollux", and a number that changes with these calls and with anything in the shared memory. It
/// starts every call, in every version.
inline constexpr std::uint64_t kCallVersion = 0x0004'78756c6c6f70;

// clang-format off
enum class Verb : std::uint8_t {
  hello,     ///< The answer holds each engine's address. Its value starts the rotation.
  bell,      ///< The answer's file is an eventfd. A write to it wakes the engine.
  counters,
  survey,    ///< The answer's file holds it.
  clocks,    ///< The answer holds a `ClockPair`.
  // These give files. The client maps them and then says `mapped`, before any other call.
  arena,     ///< The answer's value is the arena's size.
  grow,      ///< The arena's wired zone, by `extent.size` bytes.
  open,      ///< The answer holds the `Facts`. The files are the channel and its first outbox.
  enrol,
  add_outbox,
  capture,   ///< The file is a `CaptureMemory`, for up to `extent.size` bytes of each frame.
  mapped,
  // As in `Control`.
  doorbell,
  members,
  leave,
  stop_serving,
  stop_receiving,
  stop_sending,
  close,
  add_region,
  remove_region,
};
// clang-format on

/// Each verb uses only some of it.
struct Call {
  std::uint64_t version = kCallVersion;
  Verb verb = Verb::hello;
  std::uint8_t engine = 0;
  std::uint16_t port = 0;
  Rights rights = Rights::none;
  RegionKey key = RegionKey::none;
  Extent extent;
  EndpointOptions options;
  /// For `enrol`. With no owner it makes a group.
  Ipv4 owner = Ipv4::any;
  GroupSettings settings;
  Duration timeout{};
  std::uint8_t own_messages = 0;
  /// One more than may be, so that too long a name can be refused.
  std::array<char, kMaxGroupName + 1> name{};
  std::uint8_t name_size = 0;
};

/// Starts every answer, in every version. All but `ok` are followed by one line of text.
struct Answer {
  enum class Outcome : std::uint64_t { ok, error, usage_error, detached };

  Outcome outcome = Outcome::ok;
  std::uint64_t value = 0;
};

/// Holds a full group's members.
inline constexpr std::size_t kLargestAnswer = std::size_t{64} << 10U;
inline constexpr std::size_t kMostFiles = 2;

/// One message, with descriptors. It never waits if `wait` is false, and raises no SIGPIPE.
[[nodiscard]] bool send_message(const Descriptor& socket, Bytes head, Bytes tail,
                                std::span<const int> files, bool wait) noexcept;
/// Waits for one, and returns its size. Empty if the connection has ended or timed out.
[[nodiscard]] std::optional<std::size_t> receive_message(const Descriptor& socket,
                                                         std::span<std::byte> room,
                                                         std::vector<Descriptor>& files);

}  // namespace pollux::channel
