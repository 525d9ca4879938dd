#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <pollux/detail/asio_await.hpp>
#include <pollux/endpoint.hpp>

namespace pollux {

/// An endpoint as an Asio I/O object. Handlers never run inside the call that starts an operation.
/// An error is a `Status`, or one of Asio's `operation_aborted` and `already_started`.
///
/// Any thread may start an operation. All else, destruction included, belongs on the executor, or
/// to a time when that does not run. Give it a strand if several threads run the context.
class AsioEndpoint {
 public:
  using executor_type = boost::asio::any_io_executor;

  /// Throws `Error` if the endpoint is closed.
  AsioEndpoint(const executor_type& executor, Endpoint endpoint)
      : pump_{std::make_shared<detail::Pump>(executor, std::move(endpoint))} {}
  AsioEndpoint(AsioEndpoint&&) noexcept = default;
  AsioEndpoint& operator=(AsioEndpoint&& other) noexcept {
    AsioEndpoint{std::move(other)}.pump_.swap(pump_);
    return *this;
  }
  AsioEndpoint(const AsioEndpoint&) = delete;
  AsioEndpoint& operator=(const AsioEndpoint&) = delete;
  /// Cancels, and closes as `~Endpoint` does, which blocks while sends drain.
  ~AsioEndpoint() {
    if (pump_) pump_->shut_down();
  }

  [[nodiscard]] executor_type get_executor() const noexcept { return pump_->executor(); }

  /// For the calls that neither receive, wait nor close. Not to be used after `async_close`.
  [[nodiscard]] Endpoint& endpoint() noexcept { return pump_->endpoint(); }

  /// Completes with `(error_code)` when `Sender::send` would return. `bytes` must last until then.
  /// Sends to one peer are taken in the order in which they started, and wait for no other peer.
  template <class Token>
  auto async_send(const Peer& peer, Bytes bytes, const SendOptions& options, Token&& token) {
    return detail::send_one(*pump_, std::forward<Token>(token), peer, bytes, options);
  }
  template <class Token>
  auto async_send(const Peer& peer, Bytes bytes, Token&& token) {
    return async_send(peer, bytes, {}, std::forward<Token>(token));
  }
  /// Copies nothing. The buffer is freed if the send is refused.
  template <class Token>
  auto async_send(const Peer& peer, Buffer buffer, const SendOptions& options, Token&& token) {
    return detail::send_one(*pump_, std::forward<Token>(token), peer, std::move(buffer), options);
  }
  template <class Token>
  auto async_send(const Peer& peer, Buffer buffer, Token&& token) {
    return async_send(peer, std::move(buffer), {}, std::forward<Token>(token));
  }

  /// Sends each as a message, and completes with `(error_code, std::size_t)`: how many were taken,
  /// which is all unless there is an error. The span and the bytes must last until then.
  template <class Token>
  auto async_send_burst(const Peer& peer, std::span<const Bytes> messages, Token&& token) {
    return detail::initiate<std::size_t>(*pump_, std::forward<Token>(token),
                                         detail::Send{peer, {}, {}, {}, messages});
  }

  /// Completes with `(error_code, Received)`: the next message or event. One at a time. A message
  /// is lent until the next receive, `async_close` or destruction.
  template <class Token>
  auto async_receive(Token&& token) {
    return detail::receive_one(*pump_, std::forward<Token>(token));
  }
  /// The same with `(error_code, ReceivedBurst)`: the messages that are there, or an event.
  template <class Token>
  auto async_receive_burst(Token&& token) {
    return detail::initiate<ReceivedBurst>(*pump_, std::forward<Token>(token),
                                           detail::Listen{detail::Backlog::kBurst});
  }

  /// Lets the sends that have started drain, and completes with `(error_code)`: what
  /// `Endpoint::close` returns. A receive, and every later operation, completes with `closed`.
  template <class Token>
  auto async_close(Duration timeout, Token&& token) {
    return detail::initiate(*pump_, std::forward<Token>(token), detail::Close{timeout});
  }
  template <class Token>
  auto async_close(Token&& token) {
    return async_close(kCloseTimeout, std::forward<Token>(token));
  }

  /// Completes the receive, and the sends that wait for room, with `operation_aborted`. Nothing is
  /// lost, and such a send was not taken. A close goes on.
  void cancel() { pump_->cancel(); }

 private:
  std::shared_ptr<detail::Pump> pump_;
};

}  // namespace pollux
