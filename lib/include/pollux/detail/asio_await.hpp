#pragma once

#include <type_traits>
#include <utility>

#include <boost/asio/async_result.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/system/system_error.hpp>

#include <pollux/detail/asio_pump.hpp>

namespace pollux::detail {

/// Starts an operation that completes through a handler, with `(error_code, Result...)`.
template <class... Result, class Token, class Request>
auto initiate(Pump& pump, Token&& token, Request&& request) {
  const auto start = [&pump](auto&& handler, Request&& wanted) {
    pump.start<Result...>(wanted, std::forward<decltype(handler)>(handler));
  };
  using Signature = void(boost::system::error_code, Result...);
  return boost::asio::async_initiate<Token, Signature>(start, token,
                                                       std::forward<Request>(request));
}

/// What a coroutine's token means. Other tokens have no `Executor`.
template <class Token>
struct Awaiting {};

template <class Token>
concept AwaitToken = requires { typename Awaiting<std::decay_t<Token>>::Executor; };

template <class Token>
concept HandlerToken = !AwaitToken<Token>;

template <HandlerToken Token, class Payload>
auto send_one(Pump& pump, Token&& token, const Peer& peer, Payload payload,
              const SendOptions& options) {
  return initiate(pump, std::forward<Token>(token), send_of(peer, std::move(payload), options));
}

template <HandlerToken Token>
auto receive_one(Pump& pump, Token&& token) {
  return initiate<Received>(pump, std::forward<Token>(token), Listen{1});
}

#ifdef BOOST_ASIO_HAS_CO_AWAIT

template <class Own>
struct Awaiting<boost::asio::use_awaitable_t<Own>> {
  using Executor = Own;

  static void report(const auto& /*token*/, Status status) {
    if (status != Status::ok) throw boost::system::system_error{make_error_code(status)};
  }
};

template <class Own>
struct Awaiting<boost::asio::redirect_error_t<boost::asio::use_awaitable_t<Own>>> {
  using Executor = Own;

  static void report(const auto& token, Status status) { token.ec_ = status; }
};

template <class Result, class Token>
using Awaitable = boost::asio::awaitable<Result, typename Awaiting<Token>::Executor>;

// To make a coroutine into a handler costs more than a message does: its executor is moved, copied
// and compared. So these do without one if the operation can complete at once.

template <AwaitToken Token, class Payload>
Awaitable<void, Token> send_one(Pump& pump, Token token, Peer peer, Payload payload,
                                SendOptions options) {
  const Status status = pump.send_at_once(peer, payload, options);
  if (status == Status::would_block) [[unlikely]] {
    auto sent = initiate(pump, std::move(token), send_of(peer, std::move(payload), options));
    co_await std::move(sent);
  } else {
    Awaiting<Token>::report(token, status);
  }
}

template <AwaitToken Token>
Awaitable<Received, Token> receive_one(Pump& pump, Token token) {
  if (const Message* const message = pump.receive_at_once()) [[likely]] {
    Awaiting<Token>::report(token, Status::ok);
    co_return *message;
  }
  co_return co_await initiate<Received>(pump, std::move(token), Listen{1});
}

#endif

}  // namespace pollux::detail
