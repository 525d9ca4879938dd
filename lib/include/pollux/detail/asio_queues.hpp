#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <deque>
#include <unordered_map>
#include <utility>

#include <pollux/detail/asio_operation.hpp>
#include <pollux/endpoint.hpp>

namespace pollux::detail {

/// What has been read from an endpoint and not yet handed over: one burst, after its events.
class Backlog {
 public:
  static constexpr std::size_t kBurst = 128;

  [[nodiscard]] bool empty() const noexcept { return next_ == count_ && events_.empty(); }
  /// A read ends the loan of the burst before it.
  [[nodiscard]] bool may_read() const noexcept { return empty() && !lent_; }

  template <class OnEvent>
  void read(Endpoint& endpoint, OnEvent on_event) {
    count_ = endpoint.receive_burst(messages_, on_event);
    next_ = 0;
  }
  void hold(const Event& event) {
    events_.push_back(event);
    if (event.kind == Event::Kind::failed) ++failures_;
  }

  [[nodiscard]] ReceivedBurst take(std::size_t most) noexcept {
    lent_ = events_.empty();
    if (lent_) {
      const std::size_t first = std::exchange(next_, std::min(next_ + most, count_));
      return std::span<const Message>{messages_}.subspan(first, next_ - first);
    }
    const Event event = events_.front();
    events_.pop_front();
    if (event.kind == Event::Kind::failed) --failures_;
    return event;
  }
  /// Null unless a message is next.
  [[nodiscard]] const Message* take_message() noexcept {
    if (next_ == count_ || !events_.empty()) return nullptr;
    lent_ = true;
    return &messages_[next_++];
  }
  void end_loan() noexcept { lent_ = false; }

  /// The endpoint counts a failure as told once it is read. A send before the application hears of
  /// it could leave a silent gap.
  [[nodiscard]] bool has_failure_of(const Peer& peer) const noexcept {
    return failures_ != 0 && std::ranges::any_of(events_, [&](const Event& event) {
             return event.kind == Event::Kind::failed && event.peer.address() == peer.address();
           });
  }
  [[nodiscard]] Status worst_failure() const noexcept {
    Status worst = Status::ok;
    for (const Event& event : events_) {
      if (event.kind == Event::Kind::failed) worst = std::max(worst, event.status);
    }
    return worst;
  }

 private:
  std::array<Message, kBurst> messages_;
  std::size_t next_ = 0;
  std::size_t count_ = 0;
  std::deque<Event> events_;
  std::size_t failures_ = 0;
  bool lent_ = false;
};

/// Offers sends to an endpoint, and keeps a queue for each peer that has no room.
class SendQueues {
 public:
  using TimePoint = SteadyClock::time_point;

  SendQueues(Endpoint& endpoint, const Backlog& backlog, Completions& done) noexcept
      : endpoint_{endpoint}, backlog_{backlog}, done_{done} {}

  [[nodiscard]] bool empty() const noexcept { return waiting_ == 0; }
  /// No send times out before this.
  [[nodiscard]] TimePoint deadline() const noexcept {
    return empty() ? TimePoint::max() : deadline_;
  }

  /// Overtakes no send that waits, and does not wait itself.
  template <class Payload>
  Status try_send(const Peer& peer, Payload& payload, const SendOptions& options) {
    if (has_queue(peer.address())) return Status::would_block;
    if (backlog_.has_failure_of(peer)) return Status::peer_failed;
    const Status status = offer_one(peer, payload, options);
    if (status == Status::would_block) [[unlikely]]
      queues_.try_emplace(peer.address());
    return status;
  }

  void start(Send& send, Pending completion) {
    const Status status =
        has_queue(send.peer.address()) ? Status::would_block : offer(send, *completion);
    if (status != Status::would_block) [[likely]]
      return done_.push(std::move(completion), status);
    const TimePoint deadline = steady_deadline(send.options.timeout);
    std::deque<Waiting>& queue = queues_[send.peer.address()];
    queue.push_back({std::move(send), std::move(completion), deadline});
    deadline_ = std::min(deadline_, deadline);
    ++waiting_;
  }

  /// For a `writable` event. False if no send of ours was refused, so that it is somebody else's.
  bool resume(Address address) {
    const auto found = queues_.find(address);
    if (found == queues_.end()) return false;
    retry(found->second);
    if (found->second.empty()) queues_.erase(found);
    return true;
  }
  void retry(Address address) {
    if (const auto found = queues_.find(address); found != queues_.end()) retry(found->second);
  }
  void retry_all() {
    for (auto& entry : queues_) retry(entry.second);
  }

  /// Ends the sends whose deadline is `now` or earlier.
  void expire(TimePoint now, boost::system::error_code error) {
    deadline_ = TimePoint::max();
    for (auto& entry : queues_) {
      for (Waiting& waiting : entry.second) {
        if (waiting.deadline <= now) {
          end(waiting, error);
        } else {
          deadline_ = std::min(deadline_, waiting.deadline);
        }
      }
      std::erase_if(entry.second, [](const Waiting& waiting) { return !waiting.completion; });
    }
  }

 private:
  struct Waiting {
    Send send;
    Pending completion;
    TimePoint deadline;
  };

  [[nodiscard]] bool has_queue(Address address) const noexcept {
    if (empty()) return false;
    const auto found = queues_.find(address);
    return found != queues_.end() && !found->second.empty();
  }

  Status offer_burst(const Peer& peer, std::span<const Bytes> burst, std::size_t& taken) noexcept {
    for (;; ++taken) {
      taken += endpoint_.send_burst(peer, burst.subspan(taken));
      if (taken == burst.size()) return Status::ok;
      if (const Status status = endpoint_.try_send(peer, burst[taken]); status != Status::ok)
        return status;
    }
  }

  Status offer_one(const Peer& peer, Bytes bytes, const SendOptions& options) noexcept {
    // The call without options is the quicker one.
    if (options.tag == 0 && !options.notify && !options.confirm)
      return endpoint_.try_send(peer, bytes);
    return endpoint_.try_send(peer, bytes, options);
  }
  Status offer_one(const Peer& peer, Buffer& buffer, const SendOptions& options) noexcept {
    return endpoint_.try_send(peer, std::move(buffer), options);
  }

  Status offer(Send& send, Completion& completion) noexcept {
    if (backlog_.has_failure_of(send.peer)) return Status::peer_failed;
    if (send.burst) return offer_burst(send.peer, *send.burst, completion.taken);
    if (send.buffer) return offer_one(send.peer, *send.buffer, send.options);
    return offer_one(send.peer, send.bytes, send.options);
  }

  void retry(std::deque<Waiting>& queue) {
    for (; !queue.empty(); queue.pop_front()) {
      const Status status = offer(queue.front().send, *queue.front().completion);
      if (status == Status::would_block) return;
      end(queue.front(), status);
    }
  }

  void end(Waiting& waiting, boost::system::error_code error) noexcept {
    done_.push(std::move(waiting.completion), error);
    --waiting_;
  }

  Endpoint& endpoint_;
  const Backlog& backlog_;
  Completions& done_;
  /// A queue stays, even if empty, until the `writable` event that it is owed.
  std::unordered_map<Address, std::deque<Waiting>> queues_;
  std::size_t waiting_ = 0;
  TimePoint deadline_ = TimePoint::max();
};

}  // namespace pollux::detail
