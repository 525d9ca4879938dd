#include "load.hpp"

#include <algorithm>
#include <array>

namespace pollux::perf {
namespace {

constexpr auto kCheck = [](const Event& event) { check(event); };

/// Bounds the messages in flight, in all and on each lane.
class Window {
 public:
  Window(std::size_t size, Lanes lanes) noexcept
      : free_{size},
        share_{(size + lanes.size() - 1) / lanes.size()},
        scarce_{size + share_ <= share_ * lanes.size()} {
    // The warm-up's last completions may be still to come.
    for (const auto& lane : lanes) take(lane->in_flight());
  }

  /// How many `lane` may send, having just been given back `returned`.
  [[nodiscard]] std::size_t room(const Lane& lane, std::size_t returned) const noexcept {
    // With too little for all, a lane that took back its own would starve the others.
    if (scarce_ && returned != 0) return 0;
    return std::min(free_, share_ - lane.in_flight());
  }

  void take(std::size_t count) noexcept { free_ -= count; }
  void give_back(std::size_t count) noexcept { free_ += count; }

 private:
  std::size_t free_;
  std::size_t share_;
  bool scarce_;
};

/// One exchange at a time, on each lane in turn, and each of them timed.
class LatencyLoad final : public Load {
 public:
  using Load::Load;

  void run(unsigned turns) override {
    for (; turns != 0; --turns) {
      if (lane_->in_flight() == 0 && sending()) ping();
      serve_locally();
      receive(*lane_);
    }
    // An echo that was given up may yet come, on any lane.
    if (!sending()) {
      for (const auto& lane : lanes()) receive(*lane);
    }
  }

  void retire_overdue() noexcept override { lane_->retire_overdue(); }

 private:
  void ping() {
    if (++index_ == lanes().size()) index_ = 0;
    lane_ = lanes()[index_].get();
    lane_->prepare(1);
    start_ = read_ticks();
    count_sent(lane_->send(1));
  }

  void receive(Lane& lane) {
    lane.endpoint().poll(
        [&](const Message& message) {
          const Ticks end = read_ticks();
          lane.echoes().record(message);
          if (lane.retire_echoed() != 0) add_sample(end - start_);
        },
        kCheck);
  }

  std::size_t index_ = 0;
  Lane* lane_ = lanes().front().get();
  Ticks start_ = 0;
};

/// A window of exchanges, of which one at a time is timed.
class RpcLoad final : public Load {
 public:
  RpcLoad(Lanes lanes, Server* local_server, std::uint64_t count, std::size_t window)
      : Load{lanes, local_server, count},
        window_{window, lanes},
        in_bursts_{window > lanes.size() && !lanes.front()->large()},
        sample_gap_{std::min(window - 1, kSampleGap)} {}

  void run(unsigned turns) override {
    for (; turns != 0; --turns) {
      for (const auto& lane : lanes()) send(*lane, receive(*lane));
      serve_locally();
    }
  }

  void retire_overdue() noexcept override {
    for (const auto& lane : lanes()) window_.give_back(lane->retire_overdue());
    if (timed_lane_ != nullptr && timed_number_ < timed_lane_->sent() - timed_lane_->in_flight()) {
      timed_lane_ = nullptr;
    }
  }

 private:
  static constexpr std::size_t kBurst = 64;
  /// Messages let by between two samples. A prime, so that samples fall on every place in a burst.
  static constexpr std::size_t kSampleGap = 61;

  /// Returns how many exchanges ended.
  std::size_t receive(Lane& lane) {
    const auto record = [&](const Message& message) { lane.echoes().record(message); };
    std::size_t count = 0;
    if (in_bursts_) {
      // A burst at a time, so that new requests leave while the server has older ones to answer.
      count = lane.endpoint().receive_burst(messages_, kCheck);
      std::ranges::for_each(std::span{messages_}.first(count), record);
    } else {
      count = lane.endpoint().poll(record, kCheck);
    }
    if (count == 0) return 0;

    const std::size_t ended = lane.retire_echoed();
    window_.give_back(ended);
    if (&lane == timed_lane_ && lane.echoed(timed_number_)) {
      add_sample(read_ticks() - start_);
      timed_lane_ = nullptr;
    }
    return ended;
  }

  void send(Lane& lane, std::size_t just_ended) {
    const std::size_t room = std::min(window_.room(lane, just_ended), unsent());
    if (room == 0) return;
    const bool may_time = timed_lane_ == nullptr && until_sample_ < room;
    if (may_time) start_ = read_ticks();

    const std::size_t taken = lane.send(room);
    window_.take(taken);
    count_sent(taken);
    if (timed_lane_ != nullptr) return;
    if (until_sample_ < taken) {
      timed_lane_ = &lane;
      timed_number_ = lane.sent() - taken + std::exchange(until_sample_, sample_gap_);
    } else {
      until_sample_ -= taken;
    }
  }

  Window window_;
  bool in_bursts_;
  std::array<Message, kBurst> messages_;

  std::size_t sample_gap_;
  std::size_t until_sample_ = 0;
  const Lane* timed_lane_ = nullptr;
  std::uint64_t timed_number_ = 0;
  Ticks start_ = 0;
};

/// A stream that only back-pressure holds back.
class FreeStreamLoad final : public Load {
 public:
  using Load::Load;

  void run(unsigned turns) override {
    for (; turns != 0; --turns) {
      for (const auto& lane : lanes()) {
        if (sending()) count_sent(lane->send(unsent()));
        lane->collect_completions();
      }
      serve_locally();
    }
  }
};

/// A stream with a bound on the messages not yet acknowledged.
class WindowedStreamLoad final : public Load {
 public:
  WindowedStreamLoad(Lanes lanes, Server* local_server, std::uint64_t count, std::size_t window)
      : Load{lanes, local_server, count}, window_{window, lanes} {}

  void run(unsigned turns) override {
    for (; turns != 0; --turns) {
      for (const auto& lane : lanes()) send(*lane, collect_completions(*lane));
      serve_locally();
    }
  }

 private:
  std::size_t collect_completions(Lane& lane) {
    const std::size_t ended = lane.collect_completions();
    window_.give_back(ended);
    return ended;
  }

  void send(Lane& lane, std::size_t just_ended) {
    while (const std::size_t room = std::min(window_.room(lane, just_ended), unsent())) {
      const std::size_t taken = lane.send_notifying(room);
      if (taken == 0) return;
      window_.take(taken);
      count_sent(taken);
    }
  }

  Window window_;
};

/// One message at a time on the first lane, each timed until it completes.
class CompletionLoad final : public Load {
 public:
  using Load::Load;

  void run(unsigned turns) override {
    Lane& lane = *lanes().front();
    for (; turns != 0; --turns) {
      if (lane.in_flight() == 0 && sending()) {
        lane.prepare(1);
        start_ = read_ticks();
        count_sent(lane.send_notifying(1));
      }
      serve_locally();
      if (lane.collect_completions() != 0) add_sample(read_ticks() - start_);
    }
  }

 private:
  Ticks start_ = 0;
};

/// A window of operations on remote memory, each of them timed.
class RemoteLoad final : public Load {
 public:
  RemoteLoad(Lanes lanes, Server* local_server, std::uint64_t count, std::size_t window)
      : Load{lanes, local_server, count}, window_{window, lanes} {}

  void run(unsigned turns) override {
    for (; turns != 0; --turns) {
      for (const auto& lane : lanes()) start(*lane, collect_completions(*lane));
      serve_locally();
    }
  }

 private:
  std::size_t collect_completions(Lane& lane) {
    const std::size_t before = lane.in_flight();
    lane.endpoint().poll([](const Message& /*message*/) {},
                         [&](const Event& event) {
                           if (event.kind != Event::Kind::completed) return check(event);
                           const Ticks end = read_ticks();
                           if (const auto start = lane.complete_operation(event)) {
                             add_sample(end - *start);
                           }
                         });
    const std::size_t ended = before - lane.in_flight();
    window_.give_back(ended);
    return ended;
  }

  void start(Lane& lane, std::size_t just_ended) {
    while (sending() && window_.room(lane, just_ended) != 0 && lane.start_operation() != 0) {
      window_.take(1);
      count_sent(1);
    }
  }

  Window window_;
};

}  // namespace

std::unique_ptr<Load> Load::make(const Plan& plan, Lanes lanes, Server* local_server,
                                 std::uint64_t count) {
  if (plan.test == Test::latency) return std::make_unique<LatencyLoad>(lanes, local_server, count);
  const std::size_t window = window_of(plan);
  if (plan.test == Test::rpc) return std::make_unique<RpcLoad>(lanes, local_server, count, window);
  if (is_remote(plan)) return std::make_unique<RemoteLoad>(lanes, local_server, count, window);
  // Nothing acknowledges an unreliable message, so no window can apply to it.
  if (may_lose(plan) || (plan.window == 0 && !lanes.front()->large())) {
    return std::make_unique<FreeStreamLoad>(lanes, local_server, count);
  }
  return std::make_unique<WindowedStreamLoad>(lanes, local_server, count, window);
}

std::unique_ptr<Load> Load::make_timed(Lanes lanes, Server* local_server, std::uint64_t count) {
  return std::make_unique<CompletionLoad>(lanes, local_server, count);
}

}  // namespace pollux::perf
