#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <pollux/address.hpp>
#include <pollux/buffer.hpp>
#include <pollux/options.hpp>
#include <pollux/region.hpp>
#include <pollux/status.hpp>

namespace pollux {

namespace client {
class Submitter;
}

/// The most slices in one message.
inline constexpr std::size_t kMaxSlices = 16;

/// The sending half of an endpoint, with its own ring and its own order. One thread at a time.
///
/// A send that returns `ok` ends exactly once, and the endpoint's `poll` reports how. Any other
/// status means that nothing was taken.
class Sender {
 public:
  Sender(Sender&&) noexcept = default;
  Sender& operator=(Sender&&) noexcept = default;
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;
  ~Sender() = default;

  /// Copies the bytes. Never blocks.
  Status try_send(const Peer& peer, Bytes bytes) noexcept;
  Status try_send(const Peer& peer, Bytes bytes, const SendOptions& options) noexcept;
  /// Copies the pieces, as one message.
  Status try_send(const Peer& peer, std::span<const Bytes> pieces,
                  const SendOptions& options = {}) noexcept;
  /// Copies nothing. Takes the buffer only if it returns `ok`.
  Status try_send(const Peer& peer, Buffer&& buffer, const SendOptions& options = {}) noexcept;
  /// One message of a copy of `header`, which may be empty, and then the slices. Those are read in
  /// place, and must not change until the send has ended.
  Status try_send(const Peer& peer, Bytes header, std::span<const Slice> slices,
                  const SendOptions& options = {}) noexcept;

  /// As `try_send`, but waits for room, up to `options.timeout`, and keeps the engine moving.
  Status send(const Peer& peer, Bytes bytes, const SendOptions& options = {}) noexcept;
  Status send(const Peer& peer, std::span<const Bytes> pieces,
              const SendOptions& options = {}) noexcept;
  Status send(const Peer& peer, Buffer&& buffer, const SendOptions& options = {}) noexcept;
  Status send(const Peer& peer, Bytes header, std::span<const Slice> slices,
              const SendOptions& options = {}) noexcept;

  /// Remote memory. The peer's engine does these without its application, once, whatever the mode.
  /// They end as sends do, and the `try_` forms never block.
  ///
  /// `put` writes a copy of `bytes`, or a slice, which is read in place.
  Status try_put(const Remote& to, Bytes bytes, const SendOptions& options = {}) noexcept;
  Status try_put(const Remote& to, const Slice& from, const SendOptions& options = {}) noexcept;
  Status put(const Remote& to, Bytes bytes, const SendOptions& options = {}) noexcept;
  Status put(const Remote& to, const Slice& from, const SendOptions& options = {}) noexcept;
  /// Fills `to`, and then reports `completed`.
  Status try_get(const Remote& from, const Slice& to, const SendOptions& options = {}) noexcept;
  Status get(const Remote& from, const Slice& to, const SendOptions& options = {}) noexcept;
  /// Adds to a 64-bit counter atomically, and reports `completed` with its earlier `value`.
  Status try_fetch_add(const Remote& at, std::uint64_t addend,
                       const SendOptions& options = {}) noexcept;
  Status fetch_add(const Remote& at, std::uint64_t addend,
                   const SendOptions& options = {}) noexcept;

  /// Copies each as a message of its own, and returns how many it took, from the front.
  /// `try_send` on the next one says why it stopped.
  [[nodiscard]] std::size_t send_burst(const Peer& peer, std::span<const Bytes> messages) noexcept;

  /// With inline progress, hands what was sent to the port now. Never blocks.
  void flush() noexcept;

  /// Memory that the port reads in place, on hugepages where there are some. It is not zeroed.
  /// Throws `Error` when there is none.
  [[nodiscard]] Buffer allocate(std::size_t size);

 private:
  friend class Endpoint;

  explicit Sender(std::shared_ptr<client::Submitter> submitter) noexcept
      : submitter_{std::move(submitter)} {}

  std::shared_ptr<client::Submitter> submitter_;
};

}  // namespace pollux
