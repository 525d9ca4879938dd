// Sends every message back from a coroutine, until SIGINT or SIGTERM:
// asio_echo_server [EAL-ARGUMENTS -- --address 192.0.2.1/24]
#include <pollux/asio.hpp>
#include <pollux/pollux.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <iostream>

namespace asio = boost::asio;

asio::awaitable<void> echo(pollux::AsioEndpoint& endpoint) {
  boost::system::error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);
  // This one coroutine serves every peer, so it gives up on a reply to one that does not read.
  const pollux::SendOptions impatient{.timeout = std::chrono::milliseconds{100}};
  for (;;) {
    const pollux::Received received = co_await endpoint.async_receive(token);
    if (error) co_return;
    if (const auto* message = std::get_if<pollux::Message>(&received)) {
      co_await endpoint.async_send(message->peer(), message->bytes(), impatient, token);
      if (error) std::cerr << "no reply: " << error.message() << '\n';
    } else if (const auto& event = std::get<pollux::Event>(received);
               event.kind == pollux::Event::Kind::detached) {
      throw pollux::Error{to_string(event)};
    } else {
      std::cerr << to_string(event) << '\n';
    }
  }
}

int main(int argc, char** argv) try {
  asio::io_context context{1};
  asio::signal_set signals{context, SIGINT, SIGTERM};
  pollux::Node node = pollux::Node::start(argc, argv);
  const auto& arguments = node.arguments();
  if (!arguments.empty()) throw pollux::UsageError{"drop the unknown argument " + arguments[0]};
  pollux::AsioEndpoint endpoint{context.get_executor(), node.open({.port = 7000})};

  signals.async_wait([&](boost::system::error_code /*error*/, int /*signal*/) {
    endpoint.async_close([](boost::system::error_code error) {
      if (error) std::cerr << "some replies failed: " << error.message() << '\n';
    });
  });
  asio::co_spawn(context, echo(endpoint), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
  context.run();
} catch (const std::exception& error) {
  std::cerr << "asio_echo_server: " << error.what() << '\n';
  return dynamic_cast<const pollux::UsageError*>(&error) != nullptr ? 2 : 1;
}
