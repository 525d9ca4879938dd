#include "tests/sim/model/line.hpp"

#include <algorithm>
#include <utility>

namespace pollux::sim {

Line::Line(Scheduler& scheduler, const Cable& cable, std::function<void(Frame)> on_arrival)
    : scheduler_{scheduler},
      cable_{cable},
      on_arrival_{std::move(on_arrival)},
      frames_{scheduler.memory()},
      arrival_{scheduler, [this] { deliver_first(); }} {}

Instant Line::push(Frame frame) {
  const std::uint64_t bytes = frame.bytes.size() + kFrameOverheadBytes;
  busy_until_ = std::max<Picoseconds>(busy_until_, scheduler_.now().time_since_epoch()) +
                Picoseconds{bytes * 8 * std::pico::den / cable_.bits_per_second};
  const Instant departure{std::chrono::ceil<Duration>(busy_until_)};
  frames_.push_back({std::move(frame), departure});
  arrival_.set_no_later_than(departure + cable_.delay);

  ++statistics_.frames;
  statistics_.bytes += bytes;
  statistics_.max_depth = std::max(statistics_.max_depth, depth());
  return departure;
}

std::size_t Line::depth() const noexcept {
  while (in_flight_ < frames_.size() && frames_[in_flight_].departure <= scheduler_.now()) {
    ++in_flight_;
  }
  return frames_.size() - in_flight_;
}

Instant Line::next_departure() const noexcept {
  return frames_[frames_.size() - depth()].departure;
}

void Line::deliver_first() {
  Frame frame = std::move(frames_.front().frame);
  frames_.pop_front();
  if (in_flight_ > 0) --in_flight_;
  if (!frames_.empty()) arrival_.set(frames_.front().departure + cable_.delay);
  on_arrival_(std::move(frame));
}

}  // namespace pollux::sim
