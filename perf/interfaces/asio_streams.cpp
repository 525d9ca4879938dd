#include <pollux/asio.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "streams.hpp"

namespace pollux::perf {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

asio::awaitable<Status> ready_send(Endpoint& from, const Peer& peer) {
  co_return from.try_send(peer, kPayload);
}

asio::awaitable<Received> ready_receive(const Message& message) { co_return message; }

/// `cpp_single`, with an `awaitable` that is ready for each send and each receive. No adapter.
asio::awaitable<void> stream_ready(Endpoint& from, Endpoint& to, std::size_t& sum) {
  const Peer peer{to.address()};
  std::array<Message, kBatch> messages;
  for (std::size_t sent = 0; sum < kMessages;) {
    for (const std::size_t end = std::min(sent + kBatch, kMessages); sent < end; ++sent) {
      const Status status = co_await ready_send(from, peer);
      if (status != Status::ok) break;
    }
    from.flush();
    const std::size_t count = to.receive_burst(messages);
    for (std::size_t i = 0; i < count; ++i) {
      const Received received = co_await ready_receive(messages[i]);
      sum += first_byte(std::get<Message>(received));
    }
  }
}

class AsioStream {
 public:
  AsioStream(Endpoint from, Endpoint to)
      : peer_{to.address()},
        from_{context_.get_executor(), std::move(from)},
        to_{context_.get_executor(), std::move(to)} {}

  std::size_t with_callbacks() {
    send_next();
    receive_next();
    context_.run();
    return sum_;
  }

  std::size_t with_coroutines(bool bursts) {
    asio::co_spawn(context_, bursts ? send_bursts() : send_every(), rethrow);
    asio::co_spawn(context_, bursts ? receive_bursts() : receive_every(), rethrow);
    context_.run();
    return sum_;
  }

 private:
  void send_next() {
    from_.async_send(peer_, kPayload, [this](error_code error) {
      if (error) throw Error{error.message()};
      if (++sent_ < kMessages) send_next();
    });
  }

  void receive_next() {
    to_.async_receive([this](error_code /*error*/, const Received& received) {
      sum_ += first_byte(std::get<Message>(received));
      if (sum_ < kMessages) receive_next();
    });
  }

  asio::awaitable<void> send_every() {
    for (; sent_ < kMessages; ++sent_)
      co_await from_.async_send(peer_, kPayload, asio::use_awaitable);
  }

  asio::awaitable<void> receive_every() {
    while (sum_ < kMessages) {
      const Received received = co_await to_.async_receive(asio::use_awaitable);
      sum_ += first_byte(std::get<Message>(received));
    }
  }

  asio::awaitable<void> send_bursts() {
    std::array<Bytes, kBatch> burst;
    burst.fill(kPayload);
    while (sent_ < kMessages) {
      const auto batch = std::span{burst}.first(std::min(burst.size(), kMessages - sent_));
      sent_ += co_await from_.async_send_burst(peer_, batch, asio::use_awaitable);
    }
  }

  asio::awaitable<void> receive_bursts() {
    while (sum_ < kMessages) {
      const ReceivedBurst received = co_await to_.async_receive_burst(asio::use_awaitable);
      for (const Message& message : std::get<0>(received)) sum_ += first_byte(message);
    }
  }

  asio::io_context context_{1};
  Peer peer_;
  AsioEndpoint from_;
  AsioEndpoint to_;

  std::size_t sent_ = 0;
  std::size_t sum_ = 0;
};

}  // namespace

double asio_callbacks(Endpoint from, Endpoint to) {
  AsioStream stream{std::move(from), std::move(to)};
  return rate_of([&] { return stream.with_callbacks(); });
}

double asio_coroutines(Endpoint from, Endpoint to) {
  AsioStream stream{std::move(from), std::move(to)};
  return rate_of([&] { return stream.with_coroutines(false); });
}

double asio_ready_awaitables(Endpoint from, Endpoint to) {
  asio::io_context context{1};
  return rate_of([&] {
    std::size_t sum = 0;
    asio::co_spawn(context, stream_ready(from, to, sum), rethrow);
    context.run();
    return sum;
  });
}

double asio_coroutine_bursts(Endpoint from, Endpoint to) {
  AsioStream stream{std::move(from), std::move(to)};
  return rate_of([&] { return stream.with_coroutines(true); });
}

}  // namespace pollux::perf
