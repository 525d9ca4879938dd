#pragma once

#include <pollux/pollux.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ledger.hpp"
#include "operations.hpp"
#include "outlet.hpp"
#include "pattern.hpp"
#include "plan.hpp"

namespace pollux::perf {

/// Throws the `Error` that ends a test, unless the test can go on after `event`.
void check(const Event& event);

/// The event behind `peer_failed` says more than the status does, but may follow it by many polls.
/// Calls `poll`, which must throw on that event, until it does.
template <class Waitable, class Poll>
void await_failure(Waitable& endpoint, Status refusal, Poll poll) {
  constexpr std::chrono::seconds kLongestWait{10};
  while (refusal == Status::peer_failed && endpoint.wait(kLongestWait) == Status::ok) poll();
}

/// One of a client's endpoints, and the numbered messages or the operations that it sends to one of
/// the server's. In a multicast, one of its groups.
///
/// What fits a frame is copied, in bursts. Anything larger goes as a `Buffer`. Whatever sends
/// throws `Error` on any refusal but back-pressure.
class Lane {
 public:
  Lane(Node& node, Ipv4 address, const Plan& plan, std::size_t index, std::uint32_t test_id);

  void aim_at(Address address, RegionKey key) noexcept {
    outlet_.aim_at(Peer{address});
    if (operations_) operations_->aim_at(Peer{address}, key);
  }

  [[nodiscard]] Endpoint& endpoint() noexcept { return outlet_.endpoint(); }
  [[nodiscard]] Ledger& echoes() noexcept { return echoes_; }
  [[nodiscard]] bool large() const noexcept { return large_; }
  [[nodiscard]] std::uint64_t sent() const noexcept { return sent_; }
  [[nodiscard]] std::size_t in_flight() const noexcept { return sent_ - ended_; }

  /// Makes up to `count` messages, unless some are left. `send` does too: this is to keep it out
  /// of a timing.
  void prepare(std::size_t count) {
    if (large_) {
      if (!buffer_ready_) prepare_buffer();
    } else if (ready_.empty()) {
      ready_ = std::span{views_}.first(std::min(count, views_.size()));
      const std::size_t size = size_;
      std::byte* slot = slots_.data();
      for (std::uint64_t number = sent_, end = sent_ + ready_.size(); number != end; ++number) {
        write_label({slot, size}, number);
        slot += size;
      }
      if (verify_) [[unlikely]]
        fill_ready();
    }
  }

  /// Sends up to `count` messages, which must be one or more, and returns how many.
  std::size_t send(std::size_t count) {
    prepare(count);
    if (large_) return send_buffer({});
    count = std::min(count, ready_.size());
    const std::size_t taken = count > 1 ? outlet_.send_burst(ready_.first(count)) : 0;
    return advance(taken != 0 ? taken : accepted(outlet_.try_send(ready_.front())));
  }

  /// As `send`, and `completed` events follow, each tagged with how many messages it ends.
  std::size_t send_notifying(std::size_t count);

  /// For a one-way test, in which nothing comes back but events and a group's own messages. Takes
  /// out of flight what has completed, and returns how many messages that was.
  std::size_t collect_completions() {
    std::size_t ended = 0;
    outlet_.poll([this](const Message& message) { echoes_.record(message); },
                 [&](const Event& event) {
                   check(event);
                   if (event.kind == Event::Kind::completed) ended += event.tag;
                   if (event.kind == Event::Kind::joined) ++members_;
                 });
    retire(ended);
    return ended;
  }

  /// Of its group, with itself, as far as `collect_completions` has seen.
  [[nodiscard]] std::size_t members() const noexcept { return members_; }

  /// Starts one operation on remote memory, and returns 1, or 0 if there is no room.
  std::size_t start_operation() {
    const std::size_t started = accepted(operations_->start(endpoint(), sent_));
    sent_ += started;
    return started;
  }

  /// Takes an operation out of flight, and returns when it started, unless it was out already.
  std::optional<Ticks> complete_operation(const Event& event) {
    const std::optional<Ticks> start = operations_->complete(event);
    if (start) retire(1);
    return start;
  }

  /// Takes `count` messages out of flight.
  void retire(std::size_t count) noexcept { ended_ += count; }

  /// Takes out of flight what `echoes()` has seen answered, and returns how many that was.
  std::size_t retire_echoed() noexcept {
    // Where nothing is sent again, an echo also ends the exchanges that it has overtaken.
    const std::uint64_t reached = lossy_ ? echoes_.next() : echoes_.distinct();
    const std::uint64_t fresh = reached - std::exchange(reached_, reached);
    const std::size_t count = retire_until(echoes_.numbered() ? reached : ended_ + fresh);
    if (count == 0 && fresh != 0) echo_came_late_ = true;
    return count;
  }

  /// Whether, since the last call, an exchange that had been given up was answered after all.
  [[nodiscard]] bool echo_came_late() noexcept { return std::exchange(echo_came_late_, false); }

  /// Gives up what was already in flight at the last call, and returns how many that was.
  std::size_t retire_overdue() noexcept { return retire_until(std::exchange(overdue_, sent_)); }

  [[nodiscard]] bool echoed(std::uint64_t number) const noexcept {
    return echoes_.numbered() ? echoes_.has(number) : number < ended_;
  }

  /// Whether any echo or operation is still to come back.
  [[nodiscard]] bool awaits_answers() const noexcept;
  /// Closes the account of the echoes or operations, and gives up any that are missing.
  Tally settle_answers() noexcept;

 private:
  void prepare_buffer();
  void fill_ready() noexcept;
  std::size_t send_buffer(const SendOptions& options);
  [[noreturn]] void fail(Status status);

  std::size_t accepted(Status status) {
    if (status == Status::ok) [[likely]]
      return 1;
    if (status != Status::would_block) fail(status);
    return 0;
  }

  std::size_t advance(std::size_t taken) noexcept {
    ready_ = ready_.subspan(taken);
    sent_ += taken;
    return taken;
  }

  std::size_t retire_until(std::uint64_t ended) noexcept {
    const std::size_t count = std::clamp(ended, ended_, sent_) - ended_;
    retire(count);
    return count;
  }

  /// Outlives the endpoint: closed first, its region would copy what is still being sent.
  std::optional<Operations> operations_;
  Outlet outlet_;
  std::size_t size_;
  std::size_t index_;
  bool large_;
  bool lossy_;
  bool verify_;
  bool copies_;

  std::uint64_t sent_ = 0;
  std::uint64_t ended_ = 0;
  std::uint64_t overdue_ = 0;
  std::uint64_t notified_ = 0;
  /// How far the echoes had come at the last `retire_echoed`.
  std::uint64_t reached_ = 0;
  bool echo_came_late_ = false;
  std::size_t members_ = 0;

  std::vector<std::byte> slots_;
  std::vector<Bytes> views_;
  /// The views of messages that are made but not yet sent.
  std::span<const Bytes> ready_;
  Buffer buffer_;
  bool buffer_ready_ = false;
  Ledger echoes_;
};

}  // namespace pollux::perf
