#include "perf/simulate/traffic.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/bytes.hpp"

namespace pollux::simulate {
namespace {

constexpr std::array<std::byte, kBulkBytes> kZeros{};

/// Far longer than any repair, so that only mode `unreliable` ever gives up on a ping.
constexpr Duration kPingTimeout = std::chrono::milliseconds{5};

}  // namespace

Program::Program(sim::Host& host, Mode mode) : host_{host}, endpoint_{host.open({.mode = mode})} {
  application_.emplace(host, [this] { step(); });
}

Program::~Program() {
  application_.reset();
  static_cast<void>(endpoint_.close(Duration{}));
}

void Sink::step() {
  endpoint_.poll([this](const Message& message) {
    bytes_ += message.size();
    ++messages_;
  });
}

Source::Source(sim::Host& host, Mode mode, const Peer& to)
    : Program{host, mode},
      to_{to},
      message_{Bytes{kZeros}.first(mode == Mode::at_least_once ? endpoint_.frame_capacity()
                                                               : kBulkBytes)} {}

void Source::greet() {
  if (endpoint_.try_send(to_, Bytes{}) != Status::ok) throw Error{"a first send was refused"};
  host_.wake();
}

void Source::send(std::uint64_t messages) {
  left_ = messages;
  host_.wake();
}

void Source::step() {
  endpoint_.poll([](const Message& /*message*/) {},
                 [this](const Event& event) {
                   if (event.kind == Event::Kind::peer_dead && !bereaved_at_) {
                     bereaved_at_ = host_.world().now();
                   }
                 });
  while (left_ != 0 && endpoint_.try_send(to_, message_) == Status::ok) --left_;
}

void Echo::step() {
  endpoint_.poll([this](const Message& message) {
    // A refusal shows at the pinger, as a ping without an answer.
    static_cast<void>(endpoint_.try_send(message.peer(), message.bytes()));
  });
}

void Pinger::step() {
  const Instant now = host_.world().now();
  endpoint_.poll([&](const Message& message) {
    if (load<Instant>(message.bytes().data()) != sent_at_) return;
    round_trips_.push_back(now - *sent_at_);
    sent_at_.reset();
  });
  if (sent_at_) {
    if (now < *sent_at_ + kPingTimeout) return;
    round_trips_.push_back(kForever);
  }
  std::array<std::byte, kSmallBytes> ping{};
  store(ping.data(), now);
  sent_at_ = now;
  static_cast<void>(endpoint_.try_send(to_, ping));
  application_->wake_at(now + kPingTimeout);
}

Duration percentile(std::vector<Duration> values, double share) {
  if (values.empty()) return kForever;
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
}

}  // namespace pollux::simulate
