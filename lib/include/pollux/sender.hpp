#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <pollux/address.hpp>
#include <pollux/buffer.hpp>
#include <pollux/options.hpp>
#include <pollux/status.hpp>

namespace pollux {

namespace client {
class Submitter;
}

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
  /// Takes the buffer only if it returns `ok`.
  Status try_send(const Peer& peer, Buffer&& buffer, const SendOptions& options = {}) noexcept;

  /// As `try_send`, but waits for room, up to `options.timeout`, and keeps the engine moving.
  Status send(const Peer& peer, Bytes bytes, const SendOptions& options = {}) noexcept;
  Status send(const Peer& peer, std::span<const Bytes> pieces,
              const SendOptions& options = {}) noexcept;
  Status send(const Peer& peer, Buffer&& buffer, const SendOptions& options = {}) noexcept;

  /// Copies each as a message of its own, and returns how many it took, from the front.
  /// `try_send` on the next one says why it stopped.
  [[nodiscard]] std::size_t send_burst(const Peer& peer, std::span<const Bytes> messages) noexcept;

  /// With inline progress, hands what was sent to the port now. Never blocks.
  void flush() noexcept;

  /// Memory to fill and send, not zeroed. Throws `Error` when there is none.
  [[nodiscard]] Buffer allocate(std::size_t size);

 private:
  friend class Endpoint;

  explicit Sender(std::shared_ptr<client::Submitter> submitter) noexcept
      : submitter_{std::move(submitter)} {}

  std::shared_ptr<client::Submitter> submitter_;
};

}  // namespace pollux
