#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include <pollux/detail/cursor.hpp>
#include <pollux/event.hpp>
#include <pollux/message.hpp>
#include <pollux/sender.hpp>

namespace pollux {

namespace client {
class EndpointState;
}

template <class F>
concept MessageHandler = std::invocable<F&, const Message&>;
template <class F>
concept EventHandler = std::invocable<F&, const Event&>;

/// How long `close` waits for a live peer that does not read, unless told otherwise.
inline constexpr Duration kCloseTimeout = std::chrono::seconds{10};

/// An address that sends to and receives from any number of peers. One thread at a time.
class Endpoint : public Sender {
 public:
  Endpoint(Endpoint&& other) noexcept;
  Endpoint& operator=(Endpoint&& other) noexcept;
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  /// Closes, and so drains.
  ~Endpoint();

  [[nodiscard]] Address address() const noexcept;

  /// The largest message that travels in one frame, which is the limit in mode `unreliable`.
  [[nodiscard]] std::size_t frame_capacity() const noexcept;

  /// Reads "192.0.2.2:7000". Sends nothing. Throws `Error` if it is not an address that this
  /// endpoint can reach.
  [[nodiscard]] Peer peer(std::string_view address, std::uint16_t default_port = 0) const;

  /// A ring of its own for another thread. Its sends end in this endpoint's `poll`. It gets no
  /// `writable` events: it waits for room with `send`.
  [[nodiscard]] Sender sender();

  /// Makes a region of a buffer, or of any memory, which must then outlive it. Peers reach it
  /// through this endpoint, with `rights`. Throws `Error`.
  [[nodiscard]] Region region(Buffer buffer, Rights rights = Rights::none);
  [[nodiscard]] Region region(std::span<std::byte> memory, Rights rights = Rights::none);

  /// Offers a buffer for one message of several frames: the first posted that is large enough gets
  /// it, outside `receive_budget`, and `keep()` returns it. Takes the buffer only if it returns
  /// `ok`.
  Status post(Buffer&& buffer) noexcept;

  /// Hands over what has arrived, and returns how many messages and events that was. Never blocks.
  ///
  /// Without an event handler, `close` reports any failure, and the next send to a peer one that
  /// could leave a gap.
  template <MessageHandler OnMessage, EventHandler OnEvent = detail::NoEventHandler>
  std::size_t poll(OnMessage&& on_message, OnEvent&& on_event = {}) {
    using Holds = detail::Cursor::Holds;
    detail::Cursor& cursor = *cursor_;
    const auto hand_over = [&](const Message& message) { on_message(message); };
    std::size_t count = 0;
    for (Holds holds = first(kHandles<OnEvent>); holds != Holds::nothing; holds = next()) {
      if (holds == Holds::packed) [[likely]] {
        for (; cursor.next != cursor.end; ++count) hand_over(cursor.take_packed());
      } else if (++count; holds == Holds::whole) {
        hand_over(cursor.take_whole());
      } else {
        const Event event = cursor.event;
        on_event(event);
      }
    }
    return count;
  }

  /// Fills `messages` from the front and returns how many. They are lent until the next receive
  /// call. Events that came before the first of them go to `on_event`.
  template <EventHandler OnEvent = detail::NoEventHandler>
  [[nodiscard]] std::size_t receive_burst(std::span<Message> messages, OnEvent&& on_event = {}) {
    std::size_t count = 0;
    while (!fill(messages, kHandles<OnEvent>, count)) {
      const Event event = cursor_->event;
      on_event(event);
    }
    return count;
  }

  /// Returns `ok` once `poll` has something to hand over, or else `timed_out`.
  Status wait(Duration timeout) noexcept;

  /// For an event loop: readable after `arm()` once `poll` has something to hand over, until the
  /// next `poll`. It may be readable early. The endpoint owns it. The first call throws `Error` if
  /// it cannot be made.
  [[nodiscard]] int fd();
  /// Call it before each sleep on `fd()`. False if there is something to poll first. Throws as `fd`
  /// does.
  [[nodiscard]] bool arm();

  /// Keeps probing `peer` with nothing to send, until one `peer_dead` event or `unwatch`.
  Status watch(const Peer& peer) noexcept;
  Status unwatch(const Peer& peer) noexcept;

  /// Stops receiving, waits until every send has ended, and frees the port. Other threads must
  /// have stopped sending.
  ///
  /// Returns `not_sent` or `outcome_unknown` if a send failed and no event handler was told.
  Status close(Duration timeout = kCloseTimeout) noexcept;

  /// As above, but goes on receiving while it drains, and hands over every message and event.
  template <MessageHandler OnMessage, EventHandler OnEvent>
  Status close(OnMessage&& on_message, OnEvent&& on_event, Duration timeout = kCloseTimeout) {
    for (begin_close(timeout); !advance_close();) poll(on_message, on_event);
    return close();
  }

 private:
  friend class Node;
  friend class Group;

  template <class OnEvent>
  static constexpr bool kHandles =
      !std::is_same_v<std::remove_cvref_t<OnEvent>, detail::NoEventHandler>;

  explicit Endpoint(std::unique_ptr<client::EndpointState> state);

  detail::Cursor::Holds first(bool handles_events) noexcept;
  detail::Cursor::Holds next() noexcept;
  /// Returns false, having filled nothing, when the cursor holds an event to hand over first.
  bool fill(std::span<Message> messages, bool handles_events, std::size_t& count) noexcept;
  void begin_close(Duration timeout) noexcept;
  bool advance_close() noexcept;

  std::unique_ptr<client::EndpointState> state_;
  detail::Cursor* cursor_;
};

}  // namespace pollux
