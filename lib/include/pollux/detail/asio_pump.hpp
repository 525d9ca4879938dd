#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <utility>
#include <variant>
#include <vector>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <pollux/detail/asio_queues.hpp>

namespace pollux::detail {

/// Runs an endpoint's operations in turns on an executor. An operation that a handler starts
/// completes later in the same turn, so a stream of messages costs one `post` for each turn.
///
/// While an operation is pending, a turn is posted or waits for the descriptor or the timer.
class Pump : public std::enable_shared_from_this<Pump> {
 public:
  Pump(Executor executor, Endpoint endpoint)
      : executor_{std::move(executor)},
        endpoint_{std::move(endpoint)},
        bell_{executor_, endpoint_.fd()},
        timer_{executor_} {}

  [[nodiscard]] const Executor& executor() const noexcept { return executor_; }
  [[nodiscard]] Endpoint& endpoint() noexcept { return endpoint_; }

  template <class... Result, class Request, class Handler>
  void start(Request& request, Handler&& handler) {
    using Typed = CompletionOf<std::decay_t<Handler>, Result...>;
    Pending completion = std::make_unique<Typed>(std::forward<Handler>(handler), executor_);
    if (running() != this) [[unlikely]]
      return hand_in(std::move(request), std::move(completion));
    take_in();
    begin(request, std::move(completion));
  }

  /// For a coroutine, which goes on without a handler. After `would_block` it must `start` the
  /// send.
  template <class Payload>
  [[nodiscard]] Status send_at_once(const Peer& peer, Payload& payload,
                                    const SendOptions& options) {
    if (!may_go_on() || can_receive()) return Status::would_block;
    ++steps_;
    return sends_.try_send(peer, payload, options);
  }
  /// The same. After null it must `start` the receive.
  [[nodiscard]] const Message* receive_at_once() {
    if (!may_go_on() || receiver_) return nullptr;
    ++steps_;
    return backlog_.take_message();
  }

  void cancel() {
    abort_pending();
    if (running() != this) post_turn();
  }

  void shut_down() {
    abort_pending();
    release_bell();
    finish_close(draining_.valid() ? draining_.get() : endpoint_.close());
    timer_.cancel();
    if (running() != this && !done_.empty()) post_turn();
  }

 private:
  using TimePoint = SteadyClock::time_point;
  enum class Phase : std::uint8_t { open, detached, closing, closed };

  /// After this many messages or operations, the context's other work runs.
  static constexpr std::size_t kStepsPerTurn = 512;
  /// After this many operations that completed at once, the endpoint's other handlers run.
  static constexpr std::size_t kStepsPerHandler = Backlog::kBurst;
  /// Turns follow each other for this long after the last work: a sleep costs more than that.
  static constexpr std::chrono::microseconds kLinger{50};
  /// The longest pause when the timer stands in for the descriptor.
  static constexpr std::chrono::milliseconds kLongestPause{4};

  /// The handler of each wait. A context that is destroyed drops it, and with it the operations,
  /// whose handlers may well own the endpoint.
  class Turn {
   public:
    explicit Turn(Pump& pump, bool* awaited = nullptr)
        : pump_{pump.shared_from_this()}, awaited_{awaited} {}
    Turn(Turn&&) noexcept = default;
    ~Turn() {
      if (pump_) pump_->abandon();
    }
    void operator()(boost::system::error_code /*error*/ = {}) {
      if (awaited_ != nullptr) *awaited_ = false;
      std::exchange(pump_, nullptr)->turn();
    }

   private:
    std::shared_ptr<Pump> pump_;
    bool* awaited_;
  };

  struct Started {
    std::variant<Send, Listen, Close> request;
    Pending completion;
  };

  static Pump*& running() noexcept {
    thread_local Pump* pump = nullptr;
    return pump;
  }

  [[nodiscard]] bool may_go_on() {
    if (running() != this) return false;
    take_in();
    return steps_ < yield_at_ && phase_ == Phase::open;
  }

  /// Outside a turn we may be on any thread.
  template <class Request>
  [[gnu::noinline]] void hand_in(Request request, Pending completion) {
    std::unique_lock lock{mutex_};
    handed_in_.push_back({std::move(request), std::move(completion)});
    if (any_handed_in_.exchange(true)) return;
    lock.unlock();
    boost::asio::post(executor_, Turn{*this});
  }

  void take_in() {
    if (any_handed_in_.load(std::memory_order_relaxed)) [[unlikely]]
      begin_handed_in();
  }

  [[gnu::noinline]] void begin_handed_in() {
    std::vector<Started> all;
    {
      const std::scoped_lock lock{mutex_};
      all.swap(handed_in_);
      any_handed_in_ = false;
    }
    for (Started& one : all) {
      std::visit([&](auto& request) { this->begin(request, std::move(one.completion)); },
                 one.request);
    }
  }

  void begin(Send& send, Pending completion) {
    if (phase_ != Phase::open) return done_.push(std::move(completion), Status::closed);
    sends_.start(send, std::move(completion));
  }

  void begin(Listen& listen, Pending completion) {
    if (receiver_) return done_.push(std::move(completion), boost::asio::error::already_started);
    if (phase_ >= Phase::closing || (phase_ == Phase::detached && backlog_.empty())) {
      return done_.push(std::move(completion), Status::closed);
    }
    backlog_.end_loan();
    wanted_ = listen.most;
    receiver_ = std::move(completion);
  }

  void begin(Close& close, Pending completion) {
    if (phase_ >= Phase::closing) return done_.push(std::move(completion), Status::closed);
    phase_ = Phase::closing;
    closer_ = std::move(completion);
    close_by_ = steady_deadline(close.timeout);
    if (receiver_) done_.push(std::move(receiver_), Status::closed);
  }

  void abort_pending() {
    take_in();
    sends_.expire(TimePoint::max(), boost::asio::error::operation_aborted);
    if (receiver_) done_.push(std::move(receiver_), boost::asio::error::operation_aborted);
  }

  void abandon() {
    abort_pending();
    // A handler's destructor may call `shut_down`, which must find nothing to complete.
    Completions dropped;
    if (closer_) dropped.push(std::move(closer_), {});
    while (!done_.empty()) dropped.push(done_.pop(), {});
  }

  void turn() {
    Pump* const outer = std::exchange(running(), this);
    try {
      take_in();
      if (!sends_.empty()) tend_sends();
      if (phase_ == Phase::closing) tend_close();
      const bool worked = run_handlers();
      running() = outer;
      plan_next_turn(worked);
    } catch (...) {
      // A handler's exception leaves `run()`, which may be called again.
      running() = outer;
      post_turn();
      throw;
    }
  }

  bool run_handlers() {
    read();
    steps_ = 0;
    while (steps_ < kStepsPerTurn) {
      if (!can_complete() && (steps_ == 0 || !read())) break;
      if (!done_.empty()) {
        Pending completion = done_.pop();
        const std::size_t steps = std::max<std::size_t>(completion->taken, 1);
        run(std::move(completion), nothing_, steps);
      }
      if (can_receive()) {
        const ReceivedBurst received = backlog_.take(wanted_);
        const auto* const messages = std::get_if<0>(&received);
        run(std::move(receiver_), received, messages != nullptr ? messages->size() : 1);
      }
    }
    return steps_ != 0;
  }

  void run(Pending completion, const ReceivedBurst& received, std::size_t steps) {
    steps_ += steps;
    yield_at_ = steps_ + kStepsPerHandler;
    completion.release()->complete(received);
  }

  [[nodiscard]] bool can_receive() const noexcept { return receiver_ && !backlog_.empty(); }
  [[nodiscard]] bool can_complete() const noexcept { return !done_.empty() || can_receive(); }
  [[nodiscard]] bool wants_to_read() const noexcept {
    return (receiver_ || !sends_.empty()) && backlog_.may_read();
  }

  bool read() {
    if (wants_to_read()) backlog_.read(endpoint_, [this](const Event& event) { on_event(event); });
    return can_complete();
  }

  void on_event(const Event& event) {
    if (event.kind == Event::Kind::writable && sends_.resume(event.peer.address())) return;
    backlog_.hold(event);
    if (event.kind == Event::Kind::failed) sends_.retry(event.peer.address());
    if (event.kind == Event::Kind::detached) {
      sends_.expire(TimePoint::max(), Status::closed);
      phase_ = std::max(phase_, Phase::detached);
    }
  }

  void tend_sends() {
    // A `writable` event would be behind what the application has yet to receive.
    if (!backlog_.may_read()) sends_.retry_all();
    const TimePoint now = SteadyClock::now();
    if (now >= sends_.deadline()) sends_.expire(now, Status::timed_out);
    if (now < close_by_ || sends_.empty()) return;
    sends_.expire(TimePoint::max(), Status::timed_out);
    unsent_ = Status::not_sent;
  }

  void tend_close() {
    if (draining_.valid()) {
      if (draining_.wait_for(Duration{}) == std::future_status::ready)
        finish_close(draining_.get());
    } else if (sends_.empty()) {
      release_bell();
      // `close` blocks, so it gets a thread.
      const Duration left = std::max(close_by_ - SteadyClock::now(), Duration{});
      draining_ = std::async(std::launch::async, [this, left] { return endpoint_.close(left); });
    }
  }

  void finish_close(Status status) {
    phase_ = Phase::closed;
    if (closer_)
      done_.push(std::move(closer_), std::max({status, unsent_, backlog_.worst_failure()}));
  }

  /// The descriptor is the endpoint's to close.
  void release_bell() {
    if (bell_.is_open()) bell_.release();
  }

  void plan_next_turn(bool worked) {
    if (bell_.is_open()) endpoint_.flush();
    const TimePoint now = SteadyClock::now();
    if (worked) worked_at_ = now;
    const bool pending = receiver_ || !sends_.empty() || phase_ == Phase::closing;
    if (can_complete() || (pending && now - worked_at_ < kLinger)) return post_turn();

    TimePoint alarm = sends_.empty() ? TimePoint::max() : std::min(sends_.deadline(), close_by_);
    if (wants_to_read()) {
      if (!endpoint_.arm()) return post_turn();
      if (!std::exchange(awaits_bell_, true)) {
        bell_.async_wait(boost::asio::posix::descriptor_base::wait_read,
                         Turn{*this, &awaits_bell_});
      }
    } else {
      if (awaits_bell_ && bell_.is_open()) bell_.cancel();
      if (pending)
        alarm = std::min(alarm, now + std::min<Duration>(now - worked_at_, kLongestPause));
    }
    set_alarm(alarm);
  }

  /// A wait that is cancelled runs a turn, which sets the alarm afresh.
  void set_alarm(TimePoint alarm) {
    if (awaits_timer_) {
      if (alarm < timer_.expiry() || alarm == TimePoint::max()) timer_.cancel();
    } else if (alarm != TimePoint::max()) {
      awaits_timer_ = true;
      timer_.expires_at(alarm);
      timer_.async_wait(Turn{*this, &awaits_timer_});
    }
  }

  void post_turn() {
    if (!std::exchange(posted_, true)) boost::asio::post(executor_, Turn{*this, &posted_});
  }

  Executor executor_;
  Endpoint endpoint_;
  boost::asio::posix::stream_descriptor bell_;
  boost::asio::steady_timer timer_;
  bool posted_ = false;
  bool awaits_bell_ = false;
  bool awaits_timer_ = false;
  std::size_t steps_ = 0;
  std::size_t yield_at_ = 0;
  TimePoint worked_at_ = SteadyClock::now();

  Phase phase_ = Phase::open;
  Completions done_;
  Backlog backlog_;
  SendQueues sends_{endpoint_, backlog_, done_};
  Pending receiver_;
  std::size_t wanted_ = 1;
  const ReceivedBurst nothing_{};

  Pending closer_;
  TimePoint close_by_ = TimePoint::max();
  Status unsent_ = Status::ok;
  std::future<Status> draining_;

  std::mutex mutex_;
  std::vector<Started> handed_in_;
  std::atomic<bool> any_handed_in_ = false;
};

}  // namespace pollux::detail
