#include "tests/sim/model/faults.hpp"

#include <utility>

namespace pollux::sim {

Faults::Faults(Scheduler& scheduler, Seed seed, std::function<void(Frame)> forward)
    : scheduler_{scheduler},
      random_{seed},
      forward_{std::move(forward)},
      delayed_{scheduler.memory()},
      release_{scheduler, [this] { release_first(); }} {}

void Faults::apply(Frame frame) {
  if (drops(frame)) {
    ++statistics_.dropped;
    return;
  }
  if (random_.chance(rates_.duplicate)) {
    ++statistics_.duplicated;
    pass_on({{frame.bytes, scheduler_.memory()}});
  }
  if (frame.is_udp() && random_.chance(rates_.corrupt)) corrupt(frame);
  pass_on(std::move(frame));
}

bool Faults::drops(Frame& frame) {
  bool filtered = false;
  filters_.for_each(
      [&](Filter& filter) { filtered = filtered || filter.judge_(frame) == Verdict::drop; });
  if (filtered) return true;
  if (frames_to_drop_ > 0) {
    --frames_to_drop_;
    return true;
  }
  return scheduler_.now() < dropping_until_ || random_.chance(rates_.drop);
}

void Faults::corrupt(Frame& frame) {
  ++statistics_.corrupted;
  const std::size_t covered = Frame::kPayloadOffset - Frame::kIpOffset + frame.payload().size();
  const std::uint64_t bit = random_.below(covered * 8);
  frame.bytes[Frame::kIpOffset + bit / 8] ^= std::byte{1} << bit % 8;
}

void Faults::pass_on(Frame frame) {
  if (!random_.chance(rates_.reorder)) return forward_(std::move(frame));
  ++statistics_.reordered;
  const Duration delay{random_.below(static_cast<std::uint64_t>(rates_.reorder_delay.count()) + 1)};
  delayed_.emplace(scheduler_.now() + delay, std::move(frame));
  release_.set_no_later_than(scheduler_.now() + delay);
}

void Faults::release_first() {
  forward_(std::move(delayed_.extract(delayed_.begin()).mapped()));
  if (!delayed_.empty()) release_.set(delayed_.begin()->first);
}

Filter::Filter(Faults& faults, std::function<Verdict(Frame&)> judge)
    : faults_{faults}, judge_{std::move(judge)} {
  faults_.filters_.add(*this);
}

}  // namespace pollux::sim
