#pragma once

#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "service/capture.hpp"
#include "service/lodging.hpp"

namespace pollux::service {

/// One client's connection: reads its calls, answers them, and detaches it if it breaks a rule.
class Session : public std::enable_shared_from_this<Session>, Pinned {
 public:
  Session(boost::asio::io_context& io, channel::Host& host, User& user, pid_t process,
          Descriptor socket, std::function<void()> call_for_review);
  ~Session();

  void start() noexcept;
  /// With a reason, logs it and tells the client.
  void end(std::string_view reason = {}) noexcept;
  /// Looks for what no call announces. It asks for a review for as long as it needs one. False once
  /// it has ended and holds nothing.
  [[nodiscard]] bool review() noexcept;
  /// As a `Lodging`'s.
  [[nodiscard]] bool finish_sends() noexcept;
  [[nodiscard]] bool drain() noexcept;

 private:
  using Time = std::chrono::steady_clock::time_point;

  void await_call();
  void await_turn();
  [[nodiscard]] bool has_unread_answer() const noexcept;
  void take_call() noexcept;
  void answer(const channel::Call& call);
  [[nodiscard]] Reply serve(const channel::Call& call);
  [[nodiscard]] Reply greet() const;
  [[nodiscard]] Reply offer_capture(channel::Driver& driver, std::size_t snap_length);
  [[nodiscard]] Reply on_mapped(bool mapped);
  [[nodiscard]] bool send(channel::Answer answer, Bytes tail,
                          std::span<const int> files = {}) noexcept;

  channel::Host& host_;
  User& user_;
  pid_t process_;
  std::function<void()> call_for_review_;
  Descriptor socket_;
  /// Borrows `socket_`.
  boost::asio::posix::stream_descriptor readable_;
  boost::asio::steady_timer rest_;
  Allowance::Lease place_;
  std::deque<Lodging> lodgings_;
  std::vector<std::shared_ptr<Capture>> captures_;
  bool draining_ = false;

  /// Memory that the client has been given, and that is not sealed yet.
  std::optional<Reply> unsealed_;
  /// By when the client must have said `hello`, or `mapped`.
  Time overdue_;
};

}  // namespace pollux::service
