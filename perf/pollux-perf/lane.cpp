#include "lane.hpp"

#include <string>
#include <utility>

namespace pollux::perf {
namespace {

/// A burst fills a dozen frames, so few leave half empty, and still stays in the first cache.
constexpr std::size_t kBurstBytes = 16384;
constexpr std::size_t kMinBurst = 16;
constexpr std::size_t kMaxBurst = 512;

std::size_t burst_length(const Plan& plan) noexcept {
  const std::size_t fitting = kBurstBytes / std::max<std::size_t>(plan.size, 1);
  return std::clamp(fitting, kMinBurst, kMaxBurst);
}

/// Memory that was never written is all one page, and always in cache. The library hands the same
/// few buffers out again, and a stamp at the end tells which have been filled.
void write_once(std::span<std::byte> labelled) noexcept {
  const Bytes stamp = as_bytes("written");
  const auto end = labelled.last(stamp.size());
  if (std::ranges::equal(end, stamp)) return;
  write_pattern(labelled, 0);
  std::ranges::copy(stamp, end.begin());
}

}  // namespace

void check(const Event& event) {
  switch (event.kind) {
    case Event::Kind::completed:
    case Event::Kind::writable:
    case Event::Kind::joined:
    case Event::Kind::slow: return;
    default: throw Error{"lost the server: " + to_string(event)};
  }
}

Lane::Lane(Node& node, Ipv4 address, const Plan& plan, std::size_t index, std::uint32_t test_id)
    : outlet_{node, address, plan, group_name(test_id, index)},
      size_{plan.size},
      index_{index},
      large_{plan.size > outlet_.frame_capacity()},
      lossy_{plan.mode == Mode::unreliable},
      verify_{plan.verify},
      copies_{plan.copy},
      echoes_{plan, index} {
  if (is_remote(plan)) operations_.emplace(endpoint(), plan, index);
  if (large_ || operations_) return;
  views_.resize(burst_length(plan));
  slots_.resize(views_.size() * size_);
  for (std::size_t i = 0; i < views_.size(); ++i)
    views_[i] = Bytes{slots_}.subspan(i * size_, size_);
}

std::size_t Lane::send_notifying(std::size_t count) {
  prepare(count);
  if (large_) return send_buffer({.tag = 1, .notify = true});

  // One event stands for all that went since the last. If its message is refused, the window has
  // room for it still, so a later call sends it.
  count = std::min(count, ready_.size());
  const std::size_t taken = count > 1 ? advance(outlet_.send_burst(ready_.first(count - 1))) : 0;
  const SendOptions last{.tag = sent_ + 1 - notified_, .notify = true};
  if (advance(accepted(outlet_.try_send(ready_.front(), last))) == 0) return taken;
  notified_ = sent_;
  return taken + 1;
}

bool Lane::awaits_answers() const noexcept {
  return operations_ ? in_flight() != 0 : echoes_.tally(sent_).lost != 0;
}

Tally Lane::settle_answers() noexcept {
  if (operations_) return operations_->settle(sent_);
  if (members_ == 0) ended_ = reached_ = sent_;  // In a group, only completions end sends.
  return echoes_.settle(sent_);
}

void Lane::prepare_buffer() {
  if (buffer_.size() == 0) buffer_ = outlet_.allocate(size_);
  write_label(buffer_.bytes(), sent_);
  verify_ ? write_pattern(buffer_.bytes(), index_) : write_once(buffer_.bytes());
  buffer_ready_ = true;
}

void Lane::fill_ready() noexcept {
  for (std::size_t i = 0; i < ready_.size(); ++i) {
    write_pattern(std::span{slots_}.subspan(i * size_, size_), index_);
  }
}

std::size_t Lane::send_buffer(const SendOptions& options) {
  const Status status = copies_ ? outlet_.try_send(buffer_.bytes(), options)
                                : outlet_.try_send(std::move(buffer_), options);
  if (accepted(status) == 0) return 0;
  buffer_ready_ = false;
  ++sent_;
  return 1;
}

void Lane::fail(Status status) {
  await_failure(outlet_, status,
                [this] { outlet_.poll([](const Message& /*message*/) {}, check); });
  throw Error{"a message of " + std::to_string(size_) + " bytes to " + outlet_.destination() +
              " was refused as " + std::string{to_string(status)}};
}

}  // namespace pollux::perf
