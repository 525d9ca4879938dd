#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pollux/endpoint.hpp>
#include <pollux/group_options.hpp>

namespace pollux {

/// A message from a member. `peer()` names that member, and is no address to reply to.
class GroupMessage : public Message {
 public:
  GroupMessage(const Message& message, std::uint64_t number) noexcept
      : Message{message}, number_{number} {}

  /// Among its sender's messages to the group, from 0.
  [[nodiscard]] std::uint64_t number() const noexcept { return number_; }

 private:
  std::uint64_t number_;
};

template <class F>
concept GroupMessageHandler = std::invocable<F&, const GroupMessage&>;

/// One membership of a multicast group. One thread at a time.
///
/// Its calls behave as an `Endpoint`'s do. A send succeeds once every member has the message in its
/// receive queue. After the `ended` event, sends return `closed`.
class Group {
 public:
  Group(Group&&) noexcept = default;
  Group& operator=(Group&& other) noexcept;
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  /// Leaves, and so drains.
  ~Group();

  /// How events and messages name this member.
  [[nodiscard]] Peer self() const noexcept;
  /// As the engine knows them now, which may be ahead of `poll`. In the order in which they joined.
  [[nodiscard]] std::vector<Peer> members() const;
  /// The largest message that travels in one frame.
  [[nodiscard]] std::size_t frame_capacity() const noexcept { return endpoint_.frame_capacity(); }

  /// These copy the bytes, or take the buffer if they return `ok`. `confirm` means only `notify`.
  Status try_send(Bytes bytes, const SendOptions& options = {}) noexcept;
  Status try_send(Buffer&& buffer, const SendOptions& options = {}) noexcept;
  Status send(Bytes bytes, const SendOptions& options = {}) noexcept;
  Status send(Buffer&& buffer, const SendOptions& options = {}) noexcept;
  [[nodiscard]] std::size_t send_burst(std::span<const Bytes> messages) noexcept;
  void flush() noexcept { endpoint_.flush(); }
  [[nodiscard]] Buffer allocate(std::size_t size) { return endpoint_.allocate(size); }

  template <GroupMessageHandler OnMessage, EventHandler OnEvent = detail::NoEventHandler>
  std::size_t poll(OnMessage&& on_message, OnEvent&& on_event = {}) {
    std::uint64_t& number = endpoint_.cursor_->number;
    return endpoint_.poll(
        [&](const Message& message) { on_message(GroupMessage{message, number++}); },
        std::forward<OnEvent>(on_event));
  }
  Status wait(Duration timeout) noexcept { return endpoint_.wait(timeout); }
  [[nodiscard]] int fd() { return endpoint_.fd(); }
  [[nodiscard]] bool arm() { return endpoint_.arm(); }

  /// Returns `ok` once every member has called it. All that they sent before is then in this
  /// member's receive queue. After `timed_out` or `must_poll`, the next call waits for the same
  /// barrier. Returns `closed` if the membership has ended.
  Status barrier(Duration timeout = kForever) noexcept;

  /// Stops receiving, waits until every send has ended, and tells the owner. If this member created
  /// the group, that ends it for all. Returns what `Endpoint::close` does.
  Status leave(Duration timeout = kCloseTimeout) noexcept;

 private:
  friend class Node;

  explicit Group(Endpoint endpoint) noexcept;

  void await_join(std::string_view name, const std::string& owner) const;

  Endpoint endpoint_;
  Peer self_;
  /// How many times `barrier` has returned `ok`, and whether it has entered the next.
  std::uint32_t barriers_ = 0;
  bool in_barrier_ = false;
};

}  // namespace pollux
