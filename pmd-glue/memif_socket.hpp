#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/descriptor.hpp"

// The Unix socket on which the two ends of a memif set up their link. No call here blocks, but
// `wait_readable`.
namespace pollux::pmd::memif {

struct SocketName {
  /// The longest that `sockaddr_un` holds.
  static constexpr std::size_t kMaxLength = 107;

  std::string text;
  /// Not a path: it has no permissions, and goes with its process.
  bool abstract = true;

  friend bool operator==(const SocketName&, const SocketName&) = default;
};

/// One message of memif's control protocol, version 2.
struct ControlMessage {
  enum class Type : std::uint16_t { init = 3, connected = 7, disconnect = 8 };

  [[nodiscard]] Type type() const noexcept;
  /// Of `init`: which of the server's ports the client wants.
  [[nodiscard]] std::uint32_t port_id() const noexcept;
  /// Of `disconnect`, and safe to print.
  [[nodiscard]] std::string reason() const;

  std::array<char, 128> bytes{};
  /// Shared memory or an event, for the messages that pass one.
  Descriptor attachment;
};

/// Takes the place of a file that a dead server has left. Throws `Error`.
[[nodiscard]] Descriptor listen_on(const SocketName& name);
/// Removes the socket's file, if it has one.
void remove_file(const SocketName& name) noexcept;

/// These two return nothing if nobody is there yet.
[[nodiscard]] Descriptor connect_to(const SocketName& name) noexcept;
[[nodiscard]] Descriptor accept_from(const Descriptor& listener) noexcept;

[[nodiscard]] bool leads_to_this_process(const Descriptor& socket) noexcept;

/// Also true once the other end has closed.
[[nodiscard]] bool wait_readable(const Descriptor& socket,
                                 std::chrono::milliseconds timeout) noexcept;
/// For a readable socket. Nothing means that the other end has closed, or is not a memif.
[[nodiscard]] std::optional<ControlMessage> receive(const Descriptor& socket) noexcept;
[[nodiscard]] bool send(const Descriptor& socket, const ControlMessage& message) noexcept;
/// The other end reads the end of the stream, and can still send.
void stop_sending(const Descriptor& socket) noexcept;

}  // namespace pollux::pmd::memif
