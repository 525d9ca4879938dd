#include "responder.hpp"

#include <array>
#include <deque>
#include <type_traits>
#include <utility>

#include "ledger.hpp"
#include "operations.hpp"
#include "test_endpoint.hpp"

namespace pollux::perf {
namespace {

/// A failed echo shows at the client as a loss, and a dead client on the control endpoint.
constexpr auto kIgnoreEvent = [](const Event& /*event*/) {};

/// Counts a stream.
class SinkLane {
 public:
  SinkLane(Node& node, Ipv4 address, const Plan& plan, std::size_t index)
      : endpoint_{node, address, plan}, ledger_{plan, index} {}

  [[nodiscard]] control::Door door() const noexcept { return {endpoint_.address().port}; }

  std::size_t turn() {
    return endpoint_.poll([this](const Message& message) { ledger_.record(message); });
  }

  [[nodiscard]] bool awaits(std::uint64_t sent) const { return ledger_.tally(sent).lost != 0; }
  [[nodiscard]] Tally settle(std::uint64_t sent) { return ledger_.settle(sent); }

 private:
  TestEndpoint endpoint_;
  Ledger ledger_;
};

/// Counts a multicast. It does not wait for its join: the client sees that.
class MemberLane {
 public:
  MemberLane(const Commission& commission, std::size_t index)
      : group_{commission.node->start_join(group_name(commission.request.test_id, index),
                                           to_string(commission.client),
                                           {.address = commission.address})},
        ledger_{commission.request.plan, index} {}

  [[nodiscard]] static control::Door door() noexcept { return {}; }

  std::size_t turn() {
    std::size_t events = 0;
    const std::size_t all =
        group_.poll([this](const Message& message) { ledger_.record(message); },
                    [&](const Event& event) {
                      ++events;
                      // The owner leaves at the end of every test.
                      if (event.kind == Event::Kind::ended && event.cause != Cause::owner_left) {
                        throw Error{to_string(event)};
                      }
                    });
    return all - events;
  }

  [[nodiscard]] bool awaits(std::uint64_t sent) const { return ledger_.tally(sent).lost != 0; }
  [[nodiscard]] Tally settle(std::uint64_t sent) { return ledger_.settle(sent); }

 private:
  TestGroup group_;
  Ledger ledger_;
};

/// Returns every message as it came, so the client's count covers both ways.
class EchoLane {
 public:
  EchoLane(Node& node, Ipv4 address, const Plan& plan, std::size_t /*index*/)
      : endpoint_{node, address, plan},
        large_{plan.size > endpoint_.frame_capacity()},
        in_bursts_{!large_ && plan.test == Test::rpc && window_of(plan) > plan.endpoints} {}

  [[nodiscard]] control::Door door() const noexcept { return {endpoint_.address().port}; }

  std::size_t turn() {
    if (!backlog_.empty()) [[unlikely]]
      send_backlog();
    if (in_bursts_) return echo_burst();
    return endpoint_.poll([this](const Message& message) { echo(message); }, kIgnoreEvent);
  }

  [[nodiscard]] static bool awaits(std::uint64_t /*sent*/) { return false; }
  [[nodiscard]] static Tally settle(std::uint64_t /*sent*/) { return {}; }

 private:
  static constexpr std::size_t kBurst = 64;
  /// More than a client that keeps to its window can cause. Echoes beyond it are dropped.
  static constexpr std::size_t kMaxBacklog = 2 * kMaxWindow;

  struct Waiting {
    Peer peer;
    Buffer bytes;
  };

  void echo(const Message& message) {
    if (!large_ && backlog_.empty() &&
        endpoint_.try_send(message.peer(), message.bytes()) != Status::would_block) [[likely]] {
      return;
    }
    if (backlog_.size() < kMaxBacklog) backlog_.push_back({message.peer(), message.keep()});
    send_backlog();
  }

  std::size_t echo_burst() {
    // Shared by all lanes, and not made anew for each turn: an empty one must cost nothing.
    static std::array<Message, kBurst> messages;
    static std::array<Bytes, kBurst> replies;
    const std::size_t count = endpoint_.receive_burst(messages, kIgnoreEvent);
    std::size_t done = 0;
    if (count != 0 && backlog_.empty()) {
      for (std::size_t i = 0; i < count; ++i) replies[i] = messages[i].bytes();
      done = endpoint_.send_burst(messages[0].peer(), std::span{replies}.first(count));
    }
    for (; done < count; ++done) echo(messages[done]);
    return count;
  }

  void send_backlog() {
    for (; !backlog_.empty(); backlog_.pop_front()) {
      auto& [peer, bytes] = backlog_.front();
      const Status status = large_ ? endpoint_.try_send(peer, std::move(bytes))
                                   : endpoint_.try_send(peer, bytes.bytes());
      if (status == Status::would_block) return;
    }
  }

  TestEndpoint endpoint_;
  bool large_;
  bool in_bursts_;
  std::deque<Waiting> backlog_;
};

/// Lends a region. The engine does the rest, but for checking the puts that come with a notice.
class TargetLane {
 public:
  TargetLane(Node& node, Ipv4 address, const Plan& plan, std::size_t index)
      : endpoint_{node, address, plan}, ledger_{plan, index} {
    region_ = open_target(endpoint_, plan, index);
  }

  [[nodiscard]] control::Door door() const noexcept {
    return {endpoint_.address().port, region_.key()};
  }

  std::size_t turn() {
    return endpoint_.poll([](const Message& /*message*/) {},
                          [this](const Event& event) {
                            if (event.kind != Event::Kind::written) return;
                            ledger_.record(region_.slice(event.offset, event.size).bytes());
                          });
  }

  [[nodiscard]] static bool awaits(std::uint64_t /*sent*/) { return false; }
  [[nodiscard]] Tally settle(std::uint64_t sent) { return ledger_.settle(sent); }

 private:
  /// Outlives the endpoint: closed first, it would copy what is still being read.
  Region region_;
  TestEndpoint endpoint_;
  Ledger ledger_;
};

template <class Lane>
class LaneResponder final : public Responder {
 public:
  explicit LaneResponder(const Commission& commission) {
    const Plan& plan = commission.request.plan;
    for (std::size_t index = 0; index < plan.endpoints; ++index) {
      if constexpr (std::is_same_v<Lane, MemberLane>) {
        lanes_.push_back(std::make_unique<Lane>(commission, index));
      } else {
        lanes_.push_back(std::make_unique<Lane>(*commission.node, commission.address, plan, index));
      }
    }
  }

  [[nodiscard]] std::vector<control::Door> doors() const override {
    std::vector<control::Door> doors;
    doors.reserve(lanes_.size());
    for (const auto& lane : lanes_) doors.push_back(lane->door());
    return doors;
  }

  std::uint64_t serve(unsigned turns) override {
    std::uint64_t messages = 0;
    for (; turns != 0; --turns) {
      for (const auto& lane : lanes_) messages += lane->turn();
    }
    return messages;
  }

  [[nodiscard]] bool awaits(std::span<const std::uint64_t> sent) const override {
    for (std::size_t i = 0; i < lanes_.size(); ++i) {
      if (lanes_[i]->awaits(sent[i])) return true;
    }
    return false;
  }

  [[nodiscard]] Tally settle(std::span<const std::uint64_t> sent) override {
    Tally total;
    for (std::size_t i = 0; i < lanes_.size(); ++i) total += lanes_[i]->settle(sent[i]);
    return total;
  }

 private:
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace

std::unique_ptr<Responder> Responder::open(const Commission& commission) {
  const Plan& plan = commission.request.plan;
  if (plan.test > Test::fetch_add || plan.receive > Receive::scattered ||
      plan.window > kMaxWindow || plan.mode > Mode::unreliable || plan.size > kMaxSize ||
      plan.endpoints == 0 || plan.endpoints > kMaxEndpoints) {
    throw Error{"the server does not know this test: run one version at both ends"};
  }
  if (is_remote(plan)) return std::make_unique<LaneResponder<TargetLane>>(commission);
  if (plan.test == Test::stream) return std::make_unique<LaneResponder<SinkLane>>(commission);
  if (plan.test == Test::multicast) return std::make_unique<LaneResponder<MemberLane>>(commission);
  return std::make_unique<LaneResponder<EchoLane>>(commission);
}

}  // namespace pollux::perf
